/* Calls all 22 functions through the header. The argument is the path of dpdk_types.csv. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "mldev_io.h"

#define CHECK(condition)                                                   \
    do {                                                                   \
        if (!(condition)) {                                                \
            fprintf(stderr, "line %d: failed: %s\n", __LINE__, #condition); \
            exit(1);                                                       \
        }                                                                  \
    } while (0)

/* More than one block, and not a whole number of them. */
enum { COUNT = 203 };

typedef int Scaled(float scale, uint64_t nb_elements, void *input, void *output);
typedef int Unscaled(uint64_t nb_elements, void *input, void *output);

static void check_refusals(Scaled *convert) {
    uint64_t input[2] = {1, 1}, output[2] = {7, 7};
    CHECK(convert(0.0f, 1, input, output) == -EINVAL);
    CHECK(convert(-0.0f, 1, input, output) == -EINVAL);
    CHECK(convert(1.0f, 0, input, output) == -EINVAL);
    CHECK(convert(1.0f, UINT64_MAX, input, output) == -EINVAL);
    CHECK(convert(1.0f, 1, NULL, output) == -EINVAL);
    CHECK(convert(1.0f, 1, input, NULL) == -EINVAL);
    CHECK(output[0] == 7 && output[1] == 7);
    CHECK(convert(NAN, 1, input, output) == 0 && convert(INFINITY, 1, input, output) == 0);
}

/* The C library's roundf is the reference for ties away from zero. */
#define CHECK_INTEGER(name, MIN, MAX)                                                     \
    do {                                                                                  \
        float values[COUNT], restored[COUNT];                                             \
        name##_t codes[COUNT];                                                            \
        for (int i = 0; i < COUNT; i++) values[i] = (float)(i - 100) * 0.25f;             \
        values[0] = NAN, values[1] = INFINITY, values[2] = -1e30f;                        \
        CHECK(mldev_io_float32_to_##name(2.0f, COUNT, values, codes) == 0);               \
        CHECK(codes[0] == 0 && codes[1] == MAX && codes[2] == MIN);                       \
        CHECK(mldev_io_##name##_to_float32(0.5f, COUNT, codes, restored) == 0);           \
        for (int i = 3; i < COUNT; i++) {                                                 \
            float expected = fmaxf(roundf(values[i] * 2.0f), (float)MIN);                 \
            CHECK((float)codes[i] == expected && restored[i] == expected * 0.5f);         \
        }                                                                                 \
        check_refusals(mldev_io_float32_to_##name);                                       \
        check_refusals(mldev_io_##name##_to_float32);                                     \
    } while (0)

static void check_half(Unscaled *narrow, Unscaled *widen, float tie, const uint16_t expected[3]) {
    float values[3] = {-2.0f, 1.0f + tie, INFINITY}, restored[3];
    uint16_t codes[3];
    CHECK(narrow(3, values, codes) == 0 && memcmp(codes, expected, sizeof codes) == 0);
    CHECK(widen(3, codes, restored) == 0 && restored[0] == -2.0f && restored[1] == 1.0f && isinf(restored[2]));
    CHECK(narrow(0, values, codes) == -EINVAL && narrow(3, NULL, codes) == -EINVAL);
    CHECK(widen(0, codes, restored) == -EINVAL && widen(3, codes, NULL) == -EINVAL);
}

static void check_in_place(void) {
    float buffer[COUNT];
    for (int i = 0; i < COUNT; i++) buffer[i] = (float)i;
    CHECK(mldev_io_float32_to_uint8(1.0f, COUNT, buffer, buffer) == 0);
    CHECK(mldev_io_uint8_to_float32(3.0f, COUNT, buffer, buffer) == 0);
    for (int i = 0; i < COUNT; i++) CHECK(buffer[i] == (float)(3 * i));
}

static void check_types(const char *path) {
    FILE *file = fopen(path, "r");
    char expected[32], name[32];
    int type, size, rows = 0;
    CHECK(file && fgets(name, sizeof name, file));
    for (; fscanf(file, "%d,%d,%31s", &type, &size, expected) == 3; rows++) {
        /* DPDK forgot to name these two. */
        if (type == MLDEV_IO_TYPE_INT64) strcpy(expected, "int64");
        if (type == MLDEV_IO_TYPE_UINT64) strcpy(expected, "uint64");
        mldev_io_type_to_str(type, name, sizeof name);
        CHECK(mldev_io_type_size_get(type) == size && strcmp(name, expected) == 0);
    }
    fclose(file);
    CHECK(rows == 14 && mldev_io_type_size_get(-1) == -EINVAL);
    mldev_io_type_to_str(MLDEV_IO_TYPE_BFLOAT16, name, 4);
    mldev_io_type_to_str(MLDEV_IO_TYPE_INT8, name, 0);
    mldev_io_type_to_str(MLDEV_IO_TYPE_INT8, NULL, 8);
    CHECK(strcmp(name, "bfl") == 0);
}

int main(int argc, char **argv) {
    const uint16_t f16[3] = {0xc000, 0x3c00, 0x7c00}, bf16[3] = {0xc000, 0x3f80, 0x7f80};
    CHECK(argc == 2);
    CHECK_INTEGER(int8, INT8_MIN, INT8_MAX);
    CHECK_INTEGER(uint8, 0, UINT8_MAX);
    CHECK_INTEGER(int16, INT16_MIN, INT16_MAX);
    CHECK_INTEGER(uint16, 0, UINT16_MAX);
    CHECK_INTEGER(int32, INT32_MIN, INT32_MAX);
    CHECK_INTEGER(uint32, 0, UINT32_MAX);
    CHECK_INTEGER(int64, INT64_MIN, INT64_MAX);
    CHECK_INTEGER(uint64, 0, UINT64_MAX);
    check_half(mldev_io_float32_to_float16, mldev_io_float16_to_float32, 1.0f / 2048, f16);
    check_half(mldev_io_float32_to_bfloat16, mldev_io_bfloat16_to_float32, 1.0f / 256, bf16);
    check_in_place();
    check_types(argv[1]);
    puts("the C functions behave");
    return 0;
}
