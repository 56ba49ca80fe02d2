// Texture and surface objects. The runner does the addressing and the filtering.

namespace __emu {

// These two mirror the Rust types in runner/abi.rs.
enum Geometry { FETCH, LINE, PLANE, VOLUME, LAYERED_LINE, LAYERED_PLANE, CUBE, LAYERED_CUBE };
struct Access {
    u64 object;
    Geometry geometry;
    float at[3];
    int index[3];
    float level, gradients[2][3];
    int gather = -1;
    unsigned bytes, boundary, texel[4];
};

template <class T, class = void> struct Channel { typedef T type; };
template <class T> struct Channel<T, decltype(void(T::x))> { typedef decltype(T::x) type; };

template <class T> inline T fetch(Access access) {
    typedef typename Channel<T>::type C;
    static_assert(sizeof(C) <= 4 && sizeof(T) / sizeof(C) != 3 && !__is_class(C), "a texture has no such type");
    block->texture(block, &access);
    C channels[sizeof(T) / sizeof(C)];
    for (unsigned i = 0; i < sizeof(T) / sizeof(C); i++) __builtin_memcpy(channels + i, access.texel + i, sizeof(C));
    T texel;
    __builtin_memcpy(&texel, channels, sizeof texel);
    return texel;
}

inline void *locate(u64 surface, int x, int y, int z, unsigned bytes, unsigned boundary) {
    Access access = {surface, VOLUME, {}, {x, y, z}, 0, {}, -1, bytes, boundary};
    return block->texture(block, &access);
}

} // namespace __emu

typedef unsigned long long cudaTextureObject_t;
typedef unsigned long long cudaSurfaceObject_t;
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

// Each function returns its result, or writes it through a pointer that comes first.
#define __EMU_LIST(...) __VA_ARGS__
#define __EMU_TEXTURE(name, parameters, ...)                                                  \
    template <class T> inline T name(__emu::u64 t, __EMU_LIST parameters) {                   \
        return __emu::fetch<T>({t, __emu::__VA_ARGS__});                                      \
    }                                                                                         \
    template <class T> inline void name(T *p, __emu::u64 t, __EMU_LIST parameters) {          \
        *p = __emu::fetch<T>({t, __emu::__VA_ARGS__});                                        \
    }

__EMU_TEXTURE(tex1Dfetch, (int i), FETCH, {}, {i})
__EMU_TEXTURE(tex1D, (float x), LINE, {x})
__EMU_TEXTURE(tex2D, (float x, float y), PLANE, {x, y})
__EMU_TEXTURE(tex3D, (float x, float y, float z), VOLUME, {x, y, z})
__EMU_TEXTURE(tex1DLayered, (float x, int i), LAYERED_LINE, {x}, {0, 0, i})
__EMU_TEXTURE(tex2DLayered, (float x, float y, int i), LAYERED_PLANE, {x, y}, {0, 0, i})
__EMU_TEXTURE(texCubemap, (float x, float y, float z), CUBE, {x, y, z})
__EMU_TEXTURE(texCubemapLayered, (float x, float y, float z, int i), LAYERED_CUBE, {x, y, z}, {0, 0, i})
__EMU_TEXTURE(tex2Dgather, (float x, float y, int c = 0), PLANE, {x, y}, {}, 0, {}, c)

__EMU_TEXTURE(tex1DLod, (float x, float l), LINE, {x}, {}, l)
__EMU_TEXTURE(tex2DLod, (float x, float y, float l), PLANE, {x, y}, {}, l)
__EMU_TEXTURE(tex3DLod, (float x, float y, float z, float l), VOLUME, {x, y, z}, {}, l)
__EMU_TEXTURE(tex1DLayeredLod, (float x, int i, float l), LAYERED_LINE, {x}, {0, 0, i}, l)
__EMU_TEXTURE(tex2DLayeredLod, (float x, float y, int i, float l), LAYERED_PLANE, {x, y}, {0, 0, i}, l)
__EMU_TEXTURE(texCubemapLod, (float x, float y, float z, float l), CUBE, {x, y, z}, {}, l)
__EMU_TEXTURE(texCubemapLayeredLod, (float x, float y, float z, int i, float l), LAYERED_CUBE, {x, y, z}, {0, 0, i}, l)

// These take the level from the steps to the neighbouring fetches.
template <class T> inline T tex1DGrad(__emu::u64 t, float x, float a, float b) {
    return __emu::fetch<T>({t, __emu::LINE, {x}, {}, 0, {{a}, {b}}});
}
template <class T> inline T tex1DLayeredGrad(__emu::u64 t, float x, int i, float a, float b) {
    return __emu::fetch<T>({t, __emu::LAYERED_LINE, {x}, {0, 0, i}, 0, {{a}, {b}}});
}
template <class T> inline T tex2DGrad(__emu::u64 t, float x, float y, float2 a, float2 b) {
    return __emu::fetch<T>({t, __emu::PLANE, {x, y}, {}, 0, {{a.x, a.y}, {b.x, b.y}}});
}
template <class T> inline T tex2DLayeredGrad(__emu::u64 t, float x, float y, int i, float2 a, float2 b) {
    return __emu::fetch<T>({t, __emu::LAYERED_PLANE, {x, y}, {0, 0, i}, 0, {{a.x, a.y}, {b.x, b.y}}});
}
template <class T> inline T tex3DGrad(__emu::u64 t, float x, float y, float z, float4 a, float4 b) {
    return __emu::fetch<T>({t, __emu::VOLUME, {x, y, z}, {}, 0, {{a.x, a.y, a.z}, {b.x, b.y, b.z}}});
}

// The mode is a `cudaSurfaceBoundaryMode`, and by default traps.
#define __EMU_SURFACE(read, write, parameters, ...)                                                      \
    template <class T> inline void read(T *p, __emu::u64 s, __EMU_LIST parameters, unsigned m = 2) {     \
        void *from = __emu::locate(s, __VA_ARGS__, sizeof(T), m);                                        \
        from ? __builtin_memcpy(p, from, sizeof(T)) : __builtin_memset(p, 0, sizeof(T));                 \
    }                                                                                                    \
    template <class T> inline T read(__emu::u64 s, __EMU_LIST parameters, unsigned m = 2) {              \
        T value = {};                                                                                    \
        if (void *from = __emu::locate(s, __VA_ARGS__, sizeof(T), m)) __builtin_memcpy(&value, from, sizeof(T)); \
        return value;                                                                                    \
    }                                                                                                    \
    template <class T> inline void write(T value, __emu::u64 s, __EMU_LIST parameters, unsigned m = 2) { \
        if (void *to = __emu::locate(s, __VA_ARGS__, sizeof(T), m)) __builtin_memcpy(to, &value, sizeof(T)); \
    }

__EMU_SURFACE(surf1Dread, surf1Dwrite, (int x), x, 0, 0)
__EMU_SURFACE(surf2Dread, surf2Dwrite, (int x, int y), x, y, 0)
__EMU_SURFACE(surf3Dread, surf3Dwrite, (int x, int y, int z), x, y, z)
__EMU_SURFACE(surf1DLayeredread, surf1DLayeredwrite, (int x, int z), x, 0, z)
__EMU_SURFACE(surf2DLayeredread, surf2DLayeredwrite, (int x, int y, int z), x, y, z)
__EMU_SURFACE(surfCubemapread, surfCubemapwrite, (int x, int y, int z), x, y, z)
__EMU_SURFACE(surfCubemapLayeredread, surfCubemapLayeredwrite, (int x, int y, int z), x, y, z)
