#pragma once

#include "harness/models.h"
#include "quantize/job.h"

namespace circlet {

// Seeded inputs, with floats in [−peak, peak).
std::vector<Sample> random_samples(const Module& model, int count = 16, float peak = 1);
// Samples of a model with one input: samples_of({"float32[2] = [1, 2]", ...}).
std::vector<Sample> samples_of(std::initializer_list<const char*> tensors);

// Calibrates, runs the whole job, and verifies the result.
Quantized quantize_on(const Module& model, const std::vector<Sample>& samples,
                      const QuantizeSettings& settings = {});

// Of the worst output, in dB.
double sqnr_of(const Module& model, const Module& quantized, const std::vector<Sample>& samples);

// The first node with that code, and the number of them, in the main graph.
const Node& node_of(const Module& module, Code code);
int count_of(const Module& module, Code code);
const Type& type_of(const Module& module, std::string_view tensor);
float scale_of(const Module& module, std::string_view tensor);

// All the notes of that kind, as one text.
std::string notes_of(const Quantized& result, Note::Kind kind);

}  // namespace circlet
