/* An OpenCL program that does almost nothing but call the API: the worst case for a tracer.
 *
 *   cc -O2 storm.c -o storm -lOpenCL
 *   ./storm calls N      N clSetKernelArg calls
 *   ./storm launches N   N launches of the kernel `bump`, with a clFinish after every 1,000
 *
 * Prints nanoseconds per call for the timed loop, and the peak memory.
 * One launch before the loop warms the kernel up.
 */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#define OK(status) do { cl_int s_ = (status); if (s_) { fprintf(stderr, "line %d: error %d\n", __LINE__, s_); exit(1); } } while (0)

static double now_ns(void) {
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return t.tv_sec * 1e9 + t.tv_nsec;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: storm calls|launches N\n");
        return 2;
    }
    const int launches = strcmp(argv[1], "launches") == 0;
    const long n = atol(argv[2]);
    const char *source = "kernel void bump(global int *p) { p[get_global_id(0)] += 1; }";
    const size_t items = 64;
    int host[64] = {0};
    cl_platform_id platform;
    cl_device_id device;
    cl_int e;

    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &e); OK(e);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &e); OK(e);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &e); OK(e);
    OK(clBuildProgram(program, 1, &device, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "bump", &e); OK(e);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof host, host, &e); OK(e);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL));
    OK(clFinish(queue));

    const double start = now_ns();
    for (long i = 1; i <= n; i++) {
        if (!launches) {
            OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
            continue;
        }
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &items, 0, NULL, NULL));
        if (i % 1000 == 0) OK(clFinish(queue));
    }
    OK(clFinish(queue));
    const double elapsed = now_ns() - start;

    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof host, host, 0, NULL, NULL));
    if (host[0] != 1 + (launches ? n : 0)) {
        fprintf(stderr, "wrong result: %d\n", host[0]);
        return 1;
    }
    clReleaseMemObject(buffer);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("ns_per_call %.1f peak_kib %ld\n", elapsed / n, usage.ru_maxrss);
    return 0;
}
