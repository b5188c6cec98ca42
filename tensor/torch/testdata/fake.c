// A stand-in for libtorch and, with -DMODEL, for the library of plain.py's model "mixed". It computes nothing. It
// counts what is alive, and the model's number of rows chooses a way to go wrong.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { CPU, CUDA };
enum { FLOAT32 = 6, COMPLEX64 = 9 };
enum { THROWS = 13, THROWS_EARLY, OUTPUT_ON_CPU, OUTPUT_COMPLEX };

typedef struct {
  char *storage;
  int64_t bytes, dims, sizes[8], strides[8], offset;
  int32_t type, device;
} Tensor;

extern int64_t fake_alive;
extern uintptr_t fake_stream;
Tensor *fake_new(Tensor like);
int32_t aoti_torch_delete_tensor_object(Tensor *t);

// No test reads the memory of an output.
#define OWN_MEMORY ((char *)0x7000000)

#ifdef MODEL

int32_t AOTInductorModelContainerCreateWithDevice(void **model, size_t count, const char *device, const char *kernels) {
  char kernel[4096];
  snprintf(kernel, sizeof kernel, "%s/kernel.cubin", kernels);
  if (strcmp(device, "cuda:0") != 0 || access(kernel, R_OK) != 0) return 1;
  *model = fake_new((Tensor){0});
  return 0;
}

int32_t AOTInductorModelContainerDelete(Tensor *model) { return aoti_torch_delete_tensor_object(model); }
int32_t AOTInductorModelContainerGetNumInputs(void *model, size_t *count) { *count = 2; return 0; }
int32_t AOTInductorModelContainerGetNumOutputs(void *model, size_t *count) { *count = 4; return 0; }

int32_t AOTInductorModelContainerRunSingleThreaded(void *model, Tensor **inputs, size_t input_count, Tensor **outputs,
                                                   size_t output_count, uintptr_t stream, void *executor) {
  Tensor x = *inputs[0];
  int64_t rows = x.sizes[0];
  fake_stream = stream;
  if (rows == THROWS_EARLY) return 1;
  for (size_t i = 0; i < input_count; i++) {
    aoti_torch_delete_tensor_object(inputs[i]);
    inputs[i] = NULL;
  }
  // The outputs are a transposed view, a tensor with no elements, None, and a view of the first input.
  outputs[0] = fake_new((Tensor){OWN_MEMORY, (8 * rows + 4) * 4, 2, {8, rows}, {1, 8}, 4,
                                 rows == OUTPUT_COMPLEX ? COMPLEX64 : FLOAT32, rows == OUTPUT_ON_CPU ? CPU : CUDA});
  if (rows == THROWS) return 1;
  outputs[1] = fake_new((Tensor){NULL, 0, 2, {0, 3}, {3, 1}, 0, FLOAT32, CUDA});
  x.offset = 1;
  x.sizes[1] = 3;
  outputs[3] = fake_new(x);
  return 0;
}

#else

int64_t fake_alive;
uintptr_t fake_stream;

Tensor *fake_new(Tensor like) {
  Tensor *t = malloc(sizeof *t);
  *t = like;
  fake_alive++;
  return t;
}

int32_t aoti_torch_delete_tensor_object(Tensor *t) {
  free(t);
  fake_alive--;
  return 0;
}

int32_t aoti_torch_create_tensor_from_blob(char *data, int64_t dims, const int64_t *sizes, const int64_t *strides,
                                           int64_t offset, int32_t type, int32_t device, int32_t gpu, Tensor **result) {
  Tensor t = {data, sizes[0] * strides[0] * 4, dims, {0}, {0}, offset, type, device};
  for (int i = 0; i < dims; i++) {
    t.sizes[i] = sizes[i];
    t.strides[i] = strides[i];
  }
  *result = fake_new(t);
  return 0;
}

int32_t cudaStreamSynchronize(uintptr_t stream) { return 0; }

int32_t aoti_torch_clone(Tensor *t, Tensor **clone) {
  *clone = fake_new(*t);
  (*clone)->storage = OWN_MEMORY;
  return 0;
}

int32_t aoti_torch_create_cuda_stream_guard(uintptr_t stream, int32_t gpu, Tensor **guard) {
  *guard = fake_new((Tensor){0});
  return 0;
}

int32_t aoti_torch_delete_cuda_stream_guard(Tensor *guard) { return aoti_torch_delete_tensor_object(guard); }

#define GETTER(name, type, value) int32_t aoti_torch_get_##name(Tensor *t, type *result) { *result = value; return 0; }
GETTER(dtype, int32_t, t->type)
GETTER(device_type, int32_t, t->device)
GETTER(dim, int64_t, t->dims)
GETTER(sizes, int64_t *, t->sizes)
GETTER(strides, int64_t *, t->strides)
GETTER(data_ptr, char *, t->storage + t->offset * 4)
GETTER(storage_offset, int64_t, t->offset)
GETTER(storage_size, int64_t, t->bytes)

#define CONSTANT(name, value) int32_t aoti_torch_##name(void) { return value; }
CONSTANT(device_type_cuda, CUDA)
CONSTANT(dtype_uint8, 0)
CONSTANT(dtype_int8, 1)
CONSTANT(dtype_int16, 2)
CONSTANT(dtype_int32, 3)
CONSTANT(dtype_int64, 4)
CONSTANT(dtype_float16, 5)
CONSTANT(dtype_float32, FLOAT32)
CONSTANT(dtype_float64, 7)
CONSTANT(dtype_bool, 11)
CONSTANT(dtype_bfloat16, 15)

#endif
