#pragma once

#include "api/calls.h"
#include "quantize/settings.h"

namespace circlet::api {

// The request's "settings", as wasm/types/quantize.ts describes them.
QuantizeSettings quantize_settings_from(const Json& request);

// As ONE's qconf.
Json json_of(const std::vector<LayerSettings>& layers);

}  // namespace circlet::api
