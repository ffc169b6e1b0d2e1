#pragma once

#define GL_GLEXT_PROTOTYPES
#include <GL/glcorearb.h>

#include "lib/graphics/gl_context.hpp"

namespace culvert::graphics {

/// The functions of OpenGL that Culvert calls. They are all in OpenGL 4.3 and in OpenGL ES 3.2.
struct GlFunctions {
  const GlContext& context;

  CULVERT_FUNCTION_FROM(context, glFinish);
  CULVERT_FUNCTION_FROM(context, glFlush);
  CULVERT_FUNCTION_FROM(context, glGetError);

  CULVERT_FUNCTION_FROM(context, glBindBuffer);
  CULVERT_FUNCTION_FROM(context, glGetBufferParameteri64v);
  CULVERT_FUNCTION_FROM(context, glIsBuffer);

  CULVERT_FUNCTION_FROM(context, glBindTexture);
  CULVERT_FUNCTION_FROM(context, glCopyImageSubData);
  CULVERT_FUNCTION_FROM(context, glDeleteTextures);
  CULVERT_FUNCTION_FROM(context, glGenTextures);
  CULVERT_FUNCTION_FROM(context, glGetTexLevelParameteriv);
  CULVERT_FUNCTION_FROM(context, glGetTexParameteriv);
  CULVERT_FUNCTION_FROM(context, glIsTexture);
  CULVERT_FUNCTION_FROM(context, glTexParameteri);
  CULVERT_FUNCTION_FROM(context, glTexStorage2D);
  CULVERT_FUNCTION_FROM(context, glTexStorage3D);

  CULVERT_FUNCTION_FROM(context, glBindRenderbuffer);
  CULVERT_FUNCTION_FROM(context, glGetRenderbufferParameteriv);
  CULVERT_FUNCTION_FROM(context, glIsRenderbuffer);

  CULVERT_FUNCTION_FROM(context, glClientWaitSync);
  CULVERT_FUNCTION_FROM(context, glDeleteSync);
  CULVERT_FUNCTION_FROM(context, glFenceSync);
  CULVERT_FUNCTION_FROM(context, glIsSync);
  CULVERT_FUNCTION_FROM(context, glWaitSync);

  /// Whether a call has failed since the last time this was asked. Only for our own context: the
  /// application's errors are its own to find.
  bool failed() const { return glGetError() != GL_NO_ERROR; }
  void forget_failures() const { glGetError(); }
};

}  // namespace culvert::graphics
