/* Everything that cuda-sys binds. */
#include <cuda.h>
#include <cudaEGL.h>
#include <cudaGL.h>
#include <nvrtc.h>

/* cudaVDPAU.h expects its includer to have declared these. */
typedef uint32_t VdpDevice;
typedef uint32_t VdpVideoSurface;
typedef uint32_t VdpOutputSurface;
typedef unsigned int VdpGetProcAddress(VdpDevice device, uint32_t function_id, void **function);
#include <cudaVDPAU.h>

/* Exported on Windows only, but declared everywhere so that the bindings do not depend on the target. */
typedef void *HGPUNV;
CUresult cuWGLGetDevice(CUdevice *device, HGPUNV gpu);

/* NVIDIA's wheels do not have the profiler's header. */
typedef enum CUoutput_mode_enum { CU_OUT_KEY_VALUE_PAIR = 0, CU_OUT_CSV = 1 } CUoutput_mode;
CUresult cuProfilerInitialize(const char *config_file, const char *output_file, CUoutput_mode mode);
CUresult cuProfilerStart(void);
CUresult cuProfilerStop(void);
