// These kernels draw on an image. One thread decides and writes each texel, so the result never depends on timing, and
// they write no other memory, so any number of turns can run them at once. The Go files declare the same structs.
#include "texel.cuh"

enum { MAX_CHARACTERS = 128, MAX_CLASS = (1 << 24) - 1 };

// A Line is text, as the numbers of the font's cells. Those start with ASCII's printable characters, in order.
struct Line {
  int length;
  unsigned short cells[MAX_CHARACTERS];
};

// A Style describes the painter's buffer, which has the colours, then the labels, and then the font.
struct Style {
  int colors, labels, cells;
  int cellWidth, cellHeight, padding;
};

struct Tables {
  Style style;
  const uchar4 *colors;
  const Line *labels;
  const unsigned char *font;

  __device__ Tables(const void *buffer, Style s)
      : style(s),
        colors((const uchar4 *)buffer),
        labels((const Line *)(colors + s.colors)),
        font((const unsigned char *)(labels + s.labels)) {}

  __device__ float4 colorOf(unsigned long long classNumber) const {
    // A remainder of 64 bits is slow, and a class is seldom that large.
    uchar4 c = colors[classNumber < style.colors ? classNumber : classNumber % style.colors];
    return make_float4(c.x / 255.0f, c.y / 255.0f, c.z / 255.0f, 1);
  }

  // The result is the colour at x and y of a plate with some text. cellAt gives the cell of each character.
  template <class CellAt>
  __device__ float4 plate(float4 ground, int length, int x, int y, CellAt cellAt) const {
    x -= style.padding;
    if (x < 0 || x >= length * style.cellWidth || y < 0 || y >= style.cellHeight) return ground;
    int cell = min((unsigned)cellAt(x / style.cellWidth), (unsigned)style.cells - 1);
    float ink = font[(cell * style.cellHeight + y) * style.cellWidth + x % style.cellWidth] / 255.0f;
    return mix(ground, opaqueGrey(luma(ground) > 0.55f ? 0 : 1), ink);
  }
};

// A Rect has its left and top edges, and lacks the other two.
struct Rect {
  int left, top, right, bottom;

  __device__ bool has(int x, int y) const { return x >= left && x < right && y >= top && y < bottom; }
  __device__ bool has(Rect r) const { return r.left >= left && r.right <= right && r.top >= top && r.bottom <= bottom; }
  __device__ bool meets(Rect r) const { return r.left < right && r.right > left && r.top < bottom && r.bottom > top; }
  __device__ Rect inset(int by) const { return {left + by, top + by, right - by, bottom - by}; }
};

// The grid covers the plate, which starts within the image.
extern "C" __global__ void draw_text(cudaSurfaceObject_t surface, Image image, const void *buffer, Style style,
                                     Rect plate, Line line) {
  int x = plate.left + X, y = plate.top + Y;
  if (!plate.has(x, y) || x >= image.width || y >= image.height) return;
  auto cellAt = [&](int i) { return line.cells[i]; };
  writeTexel(surface, image, x, y, Tables(buffer, style).plate(opaqueGrey(0), line.length, X, Y, cellAt));
}

// A Span says where one side of the frame lies among another picture's pixels. The image has the given pixels there.
struct Span {
  float start, length;

  __device__ float toImage(float position, int pixels) const {
    return __saturatef((position - start) / length) * pixels;
  }
  __device__ float fromImage(float position, int pixels) const { return start + position * (length / pixels); }
};

struct Boxes {
  long long rowStride, columnStride;  // in elements
  int type, rows, columns;
  Span across, down;  // in the model's input
  float minScore;
  int lineWidth;
};

enum Column { LEFT, TOP, RIGHT, BOTTOM, SCORE, CLASS };

// A Mark is how one row is drawn. Its text is the name, and then a space and the score, as in "cat 0.87".
struct Mark {
  Rect box, plate;
  int classNumber, hundredths;
  bool named;
  int nameLength, length;
};

__device__ int digitsOf(int number) {
  int digits = 1;
  for (; number >= 10; number /= 10) digits++;
  return digits;
}

// This cuts a box's two edges to a side of the image. It returns false if nothing is left, or if an edge is no number.
__device__ bool place(float start, float end, Span span, int pixels, int &first, int &past) {
  if (!isfinite(start) || !isfinite(end)) return false;
  start = span.toImage(start, pixels);
  end = span.toImage(end, pixels);
  if (start >= end) return false;
  first = min((int)(start + 0.5f), pixels - 1);
  past = max((int)(end + 0.5f), first + 1);
  return true;
}

// This returns false for a row that is not drawn.
__device__ bool readMark(const void *elements, const Boxes &b, int row, const Image &image, const Tables &tables,
                         Mark &m) {
  auto read = [&](int column) { return readElement(elements, b.type, row * b.rowStride + column * b.columnStride); };
  bool hasScore = b.columns > SCORE, hasClass = b.columns > CLASS;
  float score = hasScore ? read(SCORE) : 0;
  if (hasScore && !(isfinite(score) && score >= b.minScore)) return false;
  float classNumber = hasClass ? read(CLASS) : 0;
  if (!(classNumber >= 0 && classNumber <= MAX_CLASS)) return false;
  if (!place(read(LEFT), read(RIGHT), b.across, image.width, m.box.left, m.box.right)) return false;
  if (!place(read(TOP), read(BOTTOM), b.down, image.height, m.box.top, m.box.bottom)) return false;

  const Style &style = tables.style;
  m.classNumber = classNumber;
  m.hundredths = toUnorm(score, 100);
  m.nameLength = m.classNumber < style.labels ? min(tables.labels[m.classNumber].length, (int)MAX_CHARACTERS) : 0;
  m.named = m.nameLength > 0;
  if (!m.named) m.nameLength = hasClass ? digitsOf(m.classNumber) : 0;
  m.length = m.nameLength + (hasScore ? (m.nameLength > 0) + 4 : 0);

  // The plate stands on the box. It hangs from the box's top edge where there is no room for that.
  int width = m.length > 0 ? m.length * style.cellWidth + 2 * style.padding : 0, height = style.cellHeight;
  int left = max(min(m.box.left, image.width - width), 0);
  int top = m.box.top >= height ? m.box.top - height : max(min(m.box.top, image.height - height), 0);
  m.plate = {left, top, left + width, top + height};
  return true;
}

__device__ int cellOf(const Mark &m, const Tables &tables, int i) {
  if (i < m.nameLength && m.named) return tables.labels[m.classNumber].cells[i];
  auto digit = [](int number, int fromEnd) {
    for (; fromEnd > 0; fromEnd--) number /= 10;
    return '0' + number % 10 - ' ';
  };
  if (i < m.nameLength) return digit(m.classNumber, m.nameLength - 1 - i);
  switch (m.length - 1 - i) {
    case 0: return digit(m.hundredths, 0);
    case 1: return digit(m.hundredths, 1);
    case 2: return '.' - ' ';
    case 3: return digit(m.hundredths, 2);
    default: return 0;
  }
}

// A block has TILE by TILE_THREADS_DOWN threads, and draws a square of TILE texels each way.
enum { TILE = 32, TILE_THREADS_DOWN = 8, THREADS = TILE * TILE_THREADS_DOWN, TEXELS_EACH = TILE / TILE_THREADS_DOWN };

// Each block reads all the rows, a row for each thread at a time, and lists the few that touch its tile. A texel goes
// to the lowest rank that covers it. A plate's rank is its row, and the outlines' ranks follow those of all the plates.
extern "C" __global__ void __launch_bounds__(THREADS)
    draw_boxes(cudaSurfaceObject_t surface, Image image, const void *buffer, Style style, const void *elements,
               Boxes b) {
  __shared__ struct {
    Rect box, plate;
    int row;
  } listed[THREADS];
  __shared__ int count;

  const Tables tables(buffer, style);
  const int thread = threadIdx.y * TILE + threadIdx.x, noRank = 2 * b.rows;
  const int tileLeft = blockIdx.x * TILE, tileTop = blockIdx.y * TILE;
  const Rect tile = {tileLeft, tileTop, tileLeft + TILE, tileTop + TILE};
  const int x = tileLeft + threadIdx.x, firstY = tileTop + threadIdx.y * TEXELS_EACH;
  int ranks[TEXELS_EACH];
  for (int &rank : ranks) rank = noRank;

  for (int firstRow = 0; firstRow < b.rows; firstRow += THREADS) {
    if (thread == 0) count = 0;
    __syncthreads();
    Mark m;
    int row = firstRow + thread;
    if (row < b.rows && readMark(elements, b, row, image, tables, m)) {
      bool outlineTouches = m.box.meets(tile) && !m.box.inset(b.lineWidth).has(tile);
      if (outlineTouches || m.plate.meets(tile)) listed[atomicAdd(&count, 1)] = {m.box, m.plate, row};
    }
    __syncthreads();
    for (int i = 0; i < count; i++) {
      auto entry = listed[i];
#pragma unroll
      for (int j = 0; j < TEXELS_EACH; j++) {
        int y = firstY + j;
        bool onOutline = entry.box.has(x, y) && !entry.box.inset(b.lineWidth).has(x, y);
        ranks[j] = min(ranks[j], entry.plate.has(x, y) ? entry.row : onOutline ? b.rows + entry.row : noRank);
      }
    }
    __syncthreads();
  }

#pragma unroll
  for (int j = 0; j < TEXELS_EACH; j++) {
    int y = firstY + j;
    if (ranks[j] == noRank || x >= image.width || y >= image.height) continue;
    bool onPlate = ranks[j] < b.rows;
    Mark m;
    if (!readMark(elements, b, onPlate ? ranks[j] : ranks[j] - b.rows, image, tables, m)) continue;
    float4 color = tables.colorOf(m.classNumber);
    auto cellAt = [&](int i) { return cellOf(m, tables, i); };
    if (onPlate) color = tables.plate(color, m.length, x - m.plate.left, y - m.plate.top, cellAt);
    writeTexel(surface, image, x, y, color);
  }
}

struct Masks {
  long long planeStride, rowStride, columnStride;  // in elements
  long long background;
  int type, planes, width, height;
  Span across, down;  // in the masks
  float opacity;
  bool numbered;  // whether the elements are the numbers of classes
};

// Both of these return the class at a position within the masks, or a negative number for none.
__device__ long long numberAt(const void *elements, const Masks &m, float x, float y) {
  long long index = (int)y * m.rowStride + (int)x * m.columnStride, number;
  switch (m.type) {
    case INT64: number = ((const long long *)elements)[index]; break;
    case INT32: number = ((const int *)elements)[index]; break;
    case INT16: number = ((const short *)elements)[index]; break;
    case INT8: number = ((const signed char *)elements)[index]; break;
    default: number = ((const unsigned char *)elements)[index];
  }
  return number == m.background ? -1 : number;
}

__device__ int strongestPlaneAt(const void *elements, const Masks &m, float x, float y) {
  Taps across = tapsAt(x, m.width), down = tapsAt(y, m.height);
  int strongest = -1;
  float greatest = 0.5f;
  for (int plane = 0; plane < m.planes; plane++) {
    float value = bilinear(across, down, [&](int column, int row) {
      return readElement(elements, m.type, plane * m.planeStride + row * m.rowStride + column * m.columnStride);
    });
    if (value > greatest) {
      greatest = value;
      strongest = plane;
    }
  }
  return strongest;
}

extern "C" __global__ void draw_masks(cudaSurfaceObject_t surface, Image image, const void *buffer, Style style,
                                      const void *elements, Masks m) {
  float x = m.across.fromImage(X + 0.5f, image.width), y = m.down.fromImage(Y + 0.5f, image.height);
  bool withinMasks = x >= 0 && x < m.width && y >= 0 && y < m.height;
  if (X >= image.width || Y >= image.height || !withinMasks) return;
  long long classNumber = m.numbered ? numberAt(elements, m, x, y) : strongestPlaneAt(elements, m, x, y);
  if (classNumber < 0) return;
  float4 color = Tables(buffer, style).colorOf(classNumber);
  writeTexel(surface, image, X, Y, mix(readTexel(surface, image, X, Y), color, m.opacity));
}
