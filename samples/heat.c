/* Heat spreading through a plate: a small OpenCL program with some of the usual mistakes.
 *
 *   cc -O2 heat.c -o heat -lOpenCL
 *   accelscope record -- ./heat            the simulation as first written
 *   accelscope record -- ./heat tuned      the same result, after following the report
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SIDE = 1280, STEPS = 300, STEPS_PER_LOOK = 50 };

static const char *SOURCE =
    "kernel void heat_edge(global float *plate, global const float *power, int step) {\n"
    "  plate[get_global_id(0)] = power[step];\n"
    "}\n"
    "kernel void diffuse(global const float *from, global float *to, int side) {\n"
    "  int x = get_global_id(0), y = get_global_id(1), at = y * side + x;\n"
    "  bool inside = x > 0 && y > 0 && x < side - 1 && y < side - 1;\n"
    "  to[at] = inside ? 0.25f * (from[at - 1] + from[at + 1] + from[at - side] + from[at + side]) : from[at];\n"
    "}\n";

static cl_int status;
#define CHECK(call) \
    do { call; if (status) { fprintf(stderr, "line %d: OpenCL error %d\n", __LINE__, status); exit(1); } } while (0)

static cl_context context;
static cl_command_queue queue;
static cl_kernel heat_edge, diffuse;
static cl_mem plates[2];
static float power[STEPS], plate[SIDE * SIDE];

static void set_up(void) {
    cl_platform_id platform;
    cl_device_id device;
    cl_program program;
    CHECK(status = clGetPlatformIDs(1, &platform, NULL));
    CHECK(status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    CHECK(context = clCreateContext(NULL, 1, &device, NULL, NULL, &status));
    CHECK(queue = clCreateCommandQueueWithProperties(context, device, NULL, &status));
    CHECK(program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, &status));
    CHECK(status = clBuildProgram(program, 1, &device, "", NULL, NULL));
    CHECK(heat_edge = clCreateKernel(program, "heat_edge", &status));
    CHECK(diffuse = clCreateKernel(program, "diffuse", &status));
    CHECK(status = clReleaseProgram(program));
    for (int i = 0; i < 2; i++) CHECK(plates[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof plate, plate, &status));
    for (int step = 0; step < STEPS; step++) power[step] = 100.0f * step / STEPS;
}

static void enqueue_step(int step, cl_mem powers, int index, size_t group_width) {
    const int side = SIDE;
    const size_t whole[2] = {SIDE, SIDE}, group[2] = {group_width, 1};
    clSetKernelArg(heat_edge, 0, sizeof(cl_mem), &plates[step % 2]);
    clSetKernelArg(heat_edge, 1, sizeof powers, &powers);
    clSetKernelArg(heat_edge, 2, sizeof index, &index);
    CHECK(status = clEnqueueNDRangeKernel(queue, heat_edge, 1, NULL, whole, NULL, 0, NULL, NULL));
    clSetKernelArg(diffuse, 0, sizeof(cl_mem), &plates[step % 2]);
    clSetKernelArg(diffuse, 1, sizeof(cl_mem), &plates[1 - step % 2]);
    clSetKernelArg(diffuse, 2, sizeof side, &side);
    CHECK(status = clEnqueueNDRangeKernel(queue, diffuse, 2, NULL, whole, group, 0, NULL, NULL));
}

static void look(int step, cl_event *event) {
    if ((step + 1) % STEPS_PER_LOOK) return;
    CHECK(status = clEnqueueReadBuffer(queue, plates[1 - step % 2], CL_TRUE, 0, sizeof plate, plate, 0, NULL, event));
    printf("step %d: %.3f degrees near the edge\n", step + 1, plate[4 * SIDE + SIDE / 2]);
}

static void run_as_first_written(void) {
    for (int step = 0; step < STEPS; step++) {
        cl_mem now;
        cl_event looked;
        CHECK(now = clCreateBuffer(context, CL_MEM_READ_ONLY, sizeof(float), NULL, &status));
        CHECK(status = clEnqueueWriteBuffer(queue, now, CL_TRUE, 0, sizeof(float), &power[step], 0, NULL, NULL));
        enqueue_step(step, now, 0, 20);
        CHECK(status = clFinish(queue));
        look(step, &looked);
        CHECK(status = clReleaseMemObject(now));
    }
}

static void run_tuned(void) {
    cl_mem all;
    CHECK(all = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof power, power, &status));
    for (int step = 0; step < STEPS; step++) {
        enqueue_step(step, all, step, 256);
        look(step, NULL);
    }
    CHECK(status = clReleaseMemObject(all));
}

int main(int argc, char **argv) {
    set_up();
    if (argc > 1 && strcmp(argv[1], "tuned") == 0) run_tuned(); else run_as_first_written();
    for (int i = 0; i < 2; i++) clReleaseMemObject(plates[i]);
    clReleaseKernel(heat_edge);
    clReleaseKernel(diffuse);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
