// What the C programs share. common.rs is its twin.
#include <assert.h>
#include <cuda.h>
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call) check(call, #call)
#define EMBED(name, file) extern const char name[]; \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection")

static inline void check(int status, const char *call) {
    if (status != 0) fprintf(stderr, "%s returned %d\n", call, status), exit(1);
}

static inline CUdevice open_device(void)
{
    CUdevice device; CUcontext context;
    CHECK(cuInit(0));
    CHECK(cuDeviceGet(&device, 0));
    CHECK(cuDevicePrimaryCtxRetain(&context, device));
    CHECK(cuCtxSetCurrent(context));
    return device;
}

static inline CUmodule compile(CUdevice device, const char *source)
{
    int major, minor; size_t size; nvrtcProgram program; CUmodule module;
    CHECK(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device));
    CHECK(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device));
    char option[32]; snprintf(option, sizeof option, "-arch=sm_%d%d", major, minor);
    CHECK(nvrtcCreateProgram(&program, source, "kernel.cu", 0, NULL, NULL));
    CHECK(nvrtcCompileProgram(program, 1, (const char *[]){option}));
    CHECK(nvrtcGetCUBINSize(program, &size));
    char *cubin = malloc(size);
    CHECK(nvrtcGetCUBIN(program, cubin));
    CHECK(nvrtcDestroyProgram(&program));
    CHECK(cuModuleLoadData(&module, cubin));
    free(cubin);
    return module;
}
