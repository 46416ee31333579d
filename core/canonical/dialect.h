// The canonical dialect, whose values have named axes and no layout. docs/canonical.md describes it.
#pragma once

#include "ir/builder.h"
#include "ir/operator.h"
#include "schema/canonical_generated.h"
#include "schema/enums.h"

namespace circlet::canonical {

const Dialect& dialect_of(Kind kind);

// How the values of one domain are made of tensors, and turned back into them.
struct Codec {
  Domain domain;
  std::string_view name;
  // A letter for each named axis, in the order in which a value's shape lists them.
  std::string_view axes;
  Kind encoder;
  Kind decoder;

  // The layout that an encoder or a decoder states. Fails unless it has each of the letters once.
  std::string layout_of(const Operation& operation) const;
  // An empty layout is that of `axes`.
  Operation encoding(std::string_view layout = "") const { return with_layout(encoder, layout); }
  Operation decoding(std::string_view layout = "") const { return with_layout(decoder, layout); }

 private:
  Operation with_layout(Kind kind, std::string_view layout) const;
};

constexpr Codec kFeature{Domain::kFeature, "Feature", "NHWC", Kind::FeatureEncode, Kind::FeatureDecode};
constexpr Codec kFilter{Domain::kFilter, "Filter", "OHWI", Kind::FilterEncode, Kind::FilterDecode};
constexpr Codec kDepthwiseFilter{Domain::kDepthwiseFilter, "DepthwiseFilter", "HWCM",
                                 Kind::DepthwiseFilterEncode, Kind::DepthwiseFilterDecode};
constexpr Codec kBias{Domain::kBias, "Bias", "C", Kind::BiasEncode, Kind::BiasDecode};
constexpr Codec kMatrix{Domain::kMatrix, "Matrix", "HW", Kind::MatrixEncode, Kind::MatrixDecode};

// Fails for Domain::kTensor.
const Codec& codec_of(Domain domain);

// The permutation of a Transpose that takes a tensor from one layout to another.
std::vector<int> permutation_between(std::string_view from, std::string_view to);

// The operand's shape. Fails unless it is float32 and in the domain.
const Shape& shape_in_domain(const Call& call, int position, Domain domain);

// A list of `count` options, none below `least`; all `least` if it was left out.
std::vector<int> option_list(const Options& options, std::string_view name, int count, int least);

}  // namespace circlet::canonical
