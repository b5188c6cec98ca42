package pt2

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/vkcuda/vkcuda/internal/base/errs"
	"github.com/vkcuda/vkcuda/tensor"
)

// A package describes its inputs only in the C++ source of its library. There, a function for each input compares the
// type, the sizes and the constant strides. The model skips those functions unless an environment variable asks for
// them. It then reads each dynamic size into a variable, from the first dimension that has it.
var (
	constructor    = regexp.MustCompile(`AOTInductorModelBase\((\d+),`)
	withoutWeights = regexp.MustCompile(`AOTInductorModelBase\([^{;]*,\s*false\)`)
	checkFunction  = regexp.MustCompile(`(?s)static void check_input_(\d+)\((.*?)\n}`)
	typeCheck      = regexp.MustCompile(`int32_t (\w+)_expected_dtype = aoti_torch_dtype_(\w+)\(\);`)
	deviceCheck    = regexp.MustCompile(`_expected_device_type = (\d+);`)
	equalCheck     = regexp.MustCompile(`if \((\d+) != \w+_(size|stride)\[(\d+)\]\)`)
	rangeCheck     = regexp.MustCompile(`if \(\w+_size\[(\d+)\] ([<>]) (\d+)\)`)

	variable = regexp.MustCompile(`int64_t [su]\d+ = (.*);`)
	// A variable is a size, as in "arg0_1_size[2]", or a fraction of one, as in "(1.0/32.0)*arg0_1_size_2".
	sizeOfInput = regexp.MustCompile(`^(?:\(1\.0/(\d+)\.0\)\*)?(\w+)_size[\[_](\d+)\]?$`)
)

const (
	// cudaDeviceType is c10::DeviceType::CUDA.
	cudaDeviceType = "1"
	// unknown is the Min of a dimension that the source has said nothing about.
	unknown = -1
)

func parseSignature(source string) (Signature, error) {
	inputs, err := parseInputs(source)
	if err != nil {
		return Signature{}, errs.New(errs.ErrNotSupported, "its inputs cannot be checked: %w", err)
	}
	callsLibraries := strings.Contains(source, "aoti_torch_cuda_") ||
		strings.Contains(source, "aoti_torch_call_dispatcher")
	return Signature{Inputs: inputs, CallsLibraries: callsLibraries}, nil
}

func parseInputs(source string) ([]Input, error) {
	count, functions := constructor.FindStringSubmatch(source), checkFunction.FindAllStringSubmatch(source, -1)
	if count == nil || number(count[1]) != len(functions) {
		return nil, errors.New("its source does not describe each of them as PyTorch 2.10 and 2.11 do")
	}
	inputs, names := make([]Input, len(functions)), make([]string, len(functions))
	for i, function := range functions {
		if number(function[1]) != i {
			return nil, fmt.Errorf("its source describes input %s in place of input %d", function[1], i)
		}
		var err error
		if names[i], err = inputs[i].parse(function[2]); err != nil {
			return nil, fmt.Errorf("input %d %w", i, err)
		}
	}
	variables, err := parseVariables(source, inputs, names)
	if err != nil {
		return nil, err
	}
	return inputs, infer(inputs, variables)
}

// parse reads the function that checks the input, and returns the input's name in the source.
func (in *Input) parse(function string) (name string, err error) {
	typed, device := typeCheck.FindStringSubmatch(function), deviceCheck.FindStringSubmatch(function)
	if typed == nil || device == nil || device[1] != cudaDeviceType {
		return "", errors.New("is not a tensor on the GPU")
	}
	for in.Type = tensor.Uint8; in.Type.String() != typed[2]; in.Type++ {
		if in.Type.Bytes() == 0 {
			return "", fmt.Errorf("has the type %s, which package tensor lacks", typed[2])
		}
	}
	for _, check := range equalCheck.FindAllStringSubmatch(function, -1) {
		if value, dim := number(check[1]), in.grow(check[3]); check[2] == "size" {
			dim.Min, dim.Max = value, value
		} else {
			dim.Stride = value
		}
	}
	for _, check := range rangeCheck.FindAllStringSubmatch(function, -1) {
		if value, dim := number(check[3]), in.grow(check[1]); check[2] == "<" {
			dim.Min = value
		} else {
			dim.Max = value
		}
	}
	if len(in.Dims) > tensor.MaxDims {
		return "", fmt.Errorf("has more than %d dimensions", tensor.MaxDims)
	}
	if i := slices.IndexFunc(in.Dims, func(d Dim) bool { return d.Min == unknown || d.Min > d.Max }); i >= 0 {
		return "", fmt.Errorf("has no least size in dimension %d; leave aot_inductor.check_lowerbound on", i)
	}
	return typed[1], nil
}

// grow returns the dimension with an index, after adding any that are missing. It adds at most one too many.
func (in *Input) grow(index string) *Dim {
	i := min(number(index), tensor.MaxDims)
	for len(in.Dims) <= i {
		in.Dims = append(in.Dims, Dim{Min: unknown, Max: Unbounded, Stride: Varying})
	}
	return &in.Dims[i]
}

// parseVariables returns the dimensions that the model reads its variables from.
func parseVariables(source string, inputs []Input, names []string) (variables []place, err error) {
	_, run, _ := strings.Cut(source, "::run_impl(")
	prologue, _, found := strings.Cut(run, "inputs.clear();")
	if !found {
		return nil, errors.New("its source does not read them as PyTorch 2.10 and 2.11 do")
	}
	for _, assignment := range variable.FindAllStringSubmatch(prologue, -1) {
		size := sizeOfInput.FindStringSubmatch(assignment[1])
		if size == nil {
			return nil, fmt.Errorf("it depends on %s, which is neither a size nor a fraction of one", assignment[1])
		}
		at := place{input: slices.Index(names, size[2]), dim: number(size[3])}
		if at.input < 0 || at.dim >= len(inputs[at.input].Dims) {
			return nil, fmt.Errorf("it depends on %s, which its source does not describe", assignment[1])
		}
		inputs[at.input].Dims[at.dim].multiple = max(number(size[1]), 1)
		variables = append(variables, at)
	}
	return variables, nil
}

// number returns the value of some digits, 0 for none, and the greatest int for too many.
func number(digits string) int {
	value, _ := strconv.Atoi(digits)
	return value
}
