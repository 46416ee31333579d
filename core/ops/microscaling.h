// The OCP Microscaling formats. A file stores no scales for them, so a run keeps such a tensor as
// float32, with only the values that the format can hold.
#pragma once

#include "ir/call.h"

namespace circlet {

inline bool is_microscaled(Element element) {
  return element == Element::MXFP4 || element == Element::MXINT8;
}

// Follows `run` with the rounding of the results that the model declares as MX.
Run with_microscaling(const Call& call, Run run);

}  // namespace circlet
