// Tilewright from C++. A kernel says what to compute, a variant says how, and a compiled kernel runs:
//
//   const tilewright::Kernel kernel = tilewright::parse("domain {[i]: 0<=i<n}\n y[i] = alpha*x[i]");
//   const tilewright::Device device;  // the GPU if there is one
//   const tilewright::CompiledKernel scale = kernel.schedule(device).compile();
//
//   tilewright::Buffer<float> x(device, {1000}), y(device, {1000});
//   x.write(values);
//   scale({{"x", x}, {"y", y}, {"alpha", 2.0}});
//   const std::vector<float> doubled = y.read();
//
// All but a Buffer are cheap to copy and never change, so any threads may share them.
#pragma once

#include "tilewright/array.h"
#include "tilewright/buffer.h"
#include "tilewright/device.h"
#include "tilewright/error.h"
#include "tilewright/kernel.h"
#include "tilewright/launch.h"
