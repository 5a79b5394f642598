// The source of kernels-gfx942.hsaco. It needs no ROCm:
//   clang-22 -x cl -cl-std=CL1.2 -target amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -O2 -fno-ident \
//     kernels.cl -o kernels-gfx942.hsaco
#define ITEM __builtin_amdgcn_workitem_id_x()
#define GROUP_X __builtin_amdgcn_workgroup_id_x()
#define GROUP_Y __builtin_amdgcn_workgroup_id_y()
#define GROUP_SIZE __builtin_amdgcn_workgroup_size_x()
#define SIZE(n) __attribute__((reqd_work_group_size(n, 1, 1)))

static void sync_group(void) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

kernel void saxpy(global float *y, global const float *x, float a) {
  uint i = GROUP_X * GROUP_SIZE + ITEM;
  y[i] += a * x[i];
}

// The column that avoids bank conflicts takes the tile just past a quarter of the LDS.
kernel SIZE(256) void transpose(global float *out, global const float *in, uint n) {
  local float tile[64][65];
  uint x = ITEM % 64;
  for (uint y = ITEM / 64; y < 64; y += 4) tile[y][x] = in[(GROUP_Y * 64 + y) * n + GROUP_X * 64 + x];
  sync_group();
  for (uint y = ITEM / 64; y < 64; y += 4) out[(GROUP_X * 64 + y) * n + GROUP_Y * 64 + x] = tile[x][y];
}

// Each work-item keeps an 8 x 8 block of the result in registers.
kernel SIZE(256) void matmul(global float *c, global const float *a, global const float *b, uint n) {
  local float left[8][128], right[8][128];
  float sum[8][8] = {0};
  uint row = ITEM / 16 * 8, column = ITEM % 16 * 8;
  for (uint start = 0; start < n; start += 8) {
    for (uint i = ITEM; i < 8 * 128; i += 256) {
      left[i % 8][i / 8] = a[(GROUP_Y * 128 + i / 8) * n + start + i % 8];
      right[i / 128][i % 128] = b[(start + i / 128) * n + GROUP_X * 128 + i % 128];
    }
    sync_group();
    for (uint k = 0; k < 8; k++)
#pragma unroll
      for (uint i = 0; i < 64; i++) sum[i / 8][i % 8] += left[k][row + i / 8] * right[k][column + i % 8];
    sync_group();
  }
#pragma unroll
  for (uint i = 0; i < 64; i++) c[(GROUP_Y * 128 + row + i / 8) * n + GROUP_X * 128 + column + i % 8] = sum[i / 8][i % 8];
}

// Its LDS is an argument, so only the launch knows how much there is.
kernel void reduce(global float *sums, global const float *x, local float *partial) {
  partial[ITEM] = x[GROUP_X * GROUP_SIZE + ITEM];
  for (uint step = GROUP_SIZE / 2; step > 0; step /= 2) {
    sync_group();
    if (ITEM < step) partial[ITEM] += partial[ITEM + step];
  }
  if (ITEM == 0) sums[GROUP_X] = partial[0];
}

// A private array that is indexed by data lives in scratch memory.
kernel SIZE(768) void mode(global uchar *out, global const uchar *in, uint window) {
  uint counts[256] = {0}, i = GROUP_X * 768 + ITEM;
  uchar best = 0;
  for (uint k = 0; k < window; k++)
    if (++counts[in[i + k]] > counts[best]) best = in[i + k];
  out[i] = best;
}
