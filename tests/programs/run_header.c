// Runs the scale problem of tuned.h, as the model and at the size that are given, on the first OpenCL device.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <tunefarm/runtime.h>  // only to show that their names do not clash

#include "tuned.h"

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const tunefarm_device described = {.model = argv[1]};
  const int64_t n = atoll(argv[2]);
  tunefarm_plan plan;
  if (!tunefarm_make_plan(tunefarm_problem_scale(), &described, &n, 0, &plan)) return 1;

  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  const char* source = plan.source;
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 1, &device, plan.options, NULL, NULL) != CL_SUCCESS) return 1;

  float* numbers = malloc(plan.arguments[1].bytes);
  for (int64_t i = 0; i < n; ++i) numbers[i] = (float)i;
  const cl_mem buffers[] = {
      NULL, clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, plan.arguments[1].bytes, numbers, NULL),
      clCreateBuffer(context, CL_MEM_WRITE_ONLY, plan.arguments[2].bytes, NULL, NULL)};
  for (const tunefarm_plan_launch* launch = plan.launches; launch < plan.launches + plan.launch_count;
       ++launch) {
    cl_kernel kernel = clCreateKernel(program, launch->kernel, NULL);
    for (cl_uint i = 0; i < launch->argument_count; ++i) {
      const tunefarm_plan_argument* argument = &plan.arguments[launch->arguments[i]];
      if (argument->access == TUNEFARM_SCALAR) {
        clSetKernelArg(kernel, i, argument->bytes, argument->value);
      } else {
        clSetKernelArg(kernel, i, sizeof(cl_mem), &buffers[launch->arguments[i]]);
      }
    }
    clEnqueueNDRangeKernel(queue, kernel, launch->dimensions, NULL, launch->global,
                           launch->local[0] ? launch->local : NULL, 0, NULL, NULL);
  }
  clEnqueueReadBuffer(queue, buffers[2], CL_TRUE, 0, plan.arguments[2].bytes, numbers, 0, NULL, NULL);
  int right = 0;
  for (int64_t i = 0; i < n; ++i) right += numbers[i] == 2 * (float)i;
  printf("%s %s: %d right\n", plan.match, plan.config, right);
  tunefarm_release_plan(&plan);
  return 0;
}
