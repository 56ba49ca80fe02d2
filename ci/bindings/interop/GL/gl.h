/* The two OpenGL types that cudaGL.h uses. */
typedef unsigned int GLenum;
typedef unsigned int GLuint;
