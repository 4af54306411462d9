// Small problems to tune.
#pragma once

#include <gtest/gtest.h>

#include "tune/problem.h"

namespace tw::tune {

inline Problem matmul(int64_t size, const std::string& target = "cpu:portable") {
  return {.file_name = "matmul.tw",
          .text = "domain {[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l}\nc[i,j] = sum(k, a[i,k]*b[k,j])\n",
          .numbers = {{"m", size}, {"n", size}, {"l", size}},
          .target = target};
}

inline testing::AssertionResult has(const std::string& text, const std::string& part) {
  return testing::AssertionResult(text.find(part) != std::string::npos) << text;
}

inline std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace tw::tune
