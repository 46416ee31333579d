#include "quantize/settings.h"

namespace circlet {

Element QuantizeSettings::activation_type() const {
  if (weights_only) return Element::FLOAT32;
  if (weights == Element::INT16) return activations.value_or(Element::INT16);
  const bool is_signed = weights ? weights == Element::INT8 || weights == Element::INT4 : is_tflite(target);
  return activations.value_or(is_signed ? Element::INT8 : Element::UINT8);
}

Element QuantizeSettings::weight_type() const {
  if (weights_only) return weights.value_or(activations == Element::INT16 ? Element::INT16 : Element::INT8);
  return weights.value_or(is_tflite(target) && activations == Element::INT16 ? Element::INT8
                                                                             : activation_type());
}

QuantizeSettings one_quantize_settings(Element activations) {
  return {.activations = activations,
          .granularity = Granularity::kLayer,
          .insists_on_integers = true,
          .ranges = {.method = RangeMethod::kPercentile},
          .input_types = {activations},
          .output_types = {activations},
          .keep_output_names = false};
}

}  // namespace circlet
