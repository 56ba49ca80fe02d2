/* Included by cudaEGL.h; egl.h beside it has all that is needed. */
