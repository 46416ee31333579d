// Matrix products, and attention.
#include <algorithm>

#include "formats/onnx/converter.h"
#include "support/limits.h"
#include "support/text.h"

namespace circlet::onnx {
namespace {

Array gemm(const Source& n) {
  const auto matrix = [&](int position, const char* flag) {
    const Array x = n.input(position);
    return n.flag(flag) && x.rank() > 1 ? move_axis(x, -1, -2) : x;
  };
  const Array a = matrix(0, "transA"), b = matrix(1, "transB");
  const float alpha = n.real("alpha", 1), beta = n.real("beta", 1);
  const Array product = b.is_constant() ? matmul(a, b * alpha) : matmul(a, b) * alpha;
  return n.optional(2) && beta != 0 ? product + n.input(2) * beta : product;
}

// An operand of Einsum, with a letter for each axis.
struct Labelled {
  Array array;
  std::string labels;

  Array in_order(std::string_view wanted) const {
    Axes permutation;
    for (const char label : wanted) permutation.push_back(static_cast<int>(labels.find(label)));
    return transpose(array, permutation);
  }

  Sizes sizes_of(std::string_view some) const {
    Sizes sizes;
    for (const char label : some) sizes.push_back(array.size(labels.find(label)));
    return sizes;
  }

  Labelled summed_but_for(std::string_view kept) const {
    Axes axes;
    std::string left;
    for (int axis = 0; axis < array.rank(); ++axis)
      kept.contains(labels[axis]) ? left.push_back(labels[axis]) : axes.push_back(axis);
    return {reduce(Code::SUM, array, axes, false), left};
  }
};

// [batch…, rows…, inner…] × [batch…, inner…, columns…]
Labelled contract(Labelled a, Labelled b, const std::string& kept) {
  a = a.summed_but_for(kept + b.labels);
  b = b.summed_but_for(kept + a.labels);
  std::string batch, rows, inner, columns;
  for (const char label : a.labels)
    (!b.labels.contains(label) ? rows : kept.contains(label) ? batch : inner) += label;
  std::ranges::copy_if(b.labels, std::back_inserter(columns),
                       [&](char label) { return !a.labels.contains(label); });
  const int first = static_cast<int>(batch.size());
  const auto as_matrices = [&](const Labelled& x, const std::string& down, const std::string& across) {
    const int middle = first + static_cast<int>(down.size());
    return merge_axes(merge_axes(x.in_order(batch + down + across), middle, x.array.rank()), first, middle);
  };
  const Array product = matmul(as_matrices(a, rows, inner), as_matrices(b, inner, columns));
  return {reshape(reshape(product, first + 1, first + 2, b.sizes_of(columns)), first, first + 1,
                  a.sizes_of(rows)),
          batch + rows + columns};
}

// The axes of an ellipsis get labels below the letters, counted from the right.
std::string without_ellipsis(std::string term, int64_t axes) {
  const size_t dots = term.find("...");
  if (dots == term.npos) return term;
  std::string labels;
  for (int64_t i = std::min<int64_t>(axes, limits::kRank); i > 0; --i) labels += static_cast<char>('!' - i);
  return term.replace(dots, 3, labels);
}

Array einsum(const Source& n) {
  std::string equation(n.text("equation"));
  std::erase(equation, ' ');
  require(equation.size() < 1024, "the equation is too long");
  const size_t arrow = equation.find("->");
  std::vector<Labelled> operands;
  std::string all;
  int64_t ellipsis = 0;
  for (const auto letters : std::views::split(std::string_view(equation).substr(0, arrow), ',')) {
    const Array array = n.input(static_cast<int>(operands.size()));
    const std::string term(std::from_range, letters);
    const int64_t unnamed = term.contains("...") ? array.rank() + 3 - std::ssize(term) : 0;
    const std::string labels = without_ellipsis(term, unnamed);
    require(std::ssize(labels) == array.rank(), "{} does not fit the shape {}", quote(term),
            to_string(array.shape()));
    require(std::ranges::all_of(labels, [&](char label) { return std::ranges::count(labels, label) == 1; }),
            "a diagonal, as in {}, is not supported", quote(term));
    ellipsis = std::max(ellipsis, unnamed);
    all += labels;
    operands.push_back({array, labels});
  }
  require(operands.size() == n.inputs().size(), "the equation needs one term for each input");

  std::string result =
      without_ellipsis(arrow == equation.npos ? "..." : equation.substr(arrow + 2), ellipsis);
  for (char letter = 'A'; arrow == equation.npos && letter <= 'z'; ++letter) {
    if (std::ranges::count(all, letter) == 1) result += letter;
  }
  Labelled total = operands[0];
  all.erase(0, total.labels.size());
  for (const Labelled& next : operands | std::views::drop(1))
    total = contract(total, next, result + all.erase(0, next.labels.size()));
  return total.summed_but_for(result).in_order(result);
}

// [batch, heads, positions, depth], from that or from [batch, positions, heads × depth].
Array with_heads(const Source& n, int position, const char* heads) {
  const Array x = n.input(position);
  require(x.rank() == 3 || x.rank() == 4, "input {} needs 3 or 4 axes", position);
  return x.rank() == 4 ? x : move_axis(reshape(x, 2, 3, {n.count(heads), -1}), 2, 1);
}

Array like_input(const Source& n, Array x) {
  return n.input().rank() == 4 ? x : merge_axes(move_axis(x, 1, 2), 2, 4);
}

// What the mask and causality add to the scores. False if nothing.
Array attention_bias(const Source& n, Array queries, Array keys) {
  const float never = -std::numeric_limits<float>::infinity();
  Array bias = n.optional(3);
  if (bias && bias.element() == Element::BOOL) bias = where(bias, 0, never);
  if (bias && bias.size(-1) != keys.size(2)) {
    Sizes amounts(2 * bias.rank(), 0);
    amounts.back() =
        (vector_of(n.emitter, {keys.size(2)}) - vector_of(n.emitter, {bias.size(-1)})).elements()[0];
    bias = pad(bias, amounts, number(n.emitter, never));
  }
  if (!n.flag("is_causal")) return bias;
  const Array past = scalar(n.emitter, n.optional(4) ? n.input(4).size(2) : 0);
  const Array own = unsqueeze(indices_below(n.emitter, queries.size(2)), 1) + past;
  const Array is_later = indices_below(n.emitter, keys.size(2)) > own;
  return where(is_later, never, bias ? Term(bias) : 0);
}

Arrays attention(const Source& n) {
  require(!n.optional(6), "'nonpad_kv_seqlen' is not supported");
  const Array queries = with_heads(n, 0, "q_num_heads");
  const auto after_past = [&](int position) {
    const Array fresh = with_heads(n, position, "kv_num_heads");
    return n.optional(position + 3) ? concat({n.input(position + 3), fresh}, 2) : fresh;
  };
  const Array keys = after_past(1), values = after_past(2);
  const auto for_each_head = [&](Array x) {
    if (x.size(1) == queries.size(1) || x.size(1) == 1) return x;
    require(x.fixed_size(1) > 0 && queries.fixed_size(1) % x.fixed_size(1) == 0,
            "the numbers of heads do not fit");
    const int sharers = queries.fixed_size(1) / x.fixed_size(1);
    return gather(x, 1, indices_below(n.emitter, queries.size(1)) / sharers);
  };

  const Array depth = real_scalar(n.emitter, queries.size(3));
  const Array scale = n.has("scale") ? number(n.emitter, n.real("scale", 1)) : apply(Code::RSQRT, depth);
  Array scores = matmul(queries * scale, move_axis(for_each_head(keys), 3, 2));
  if (const float cap = n.real("softcap", 0); cap > 0) scores = apply(Code::TANH, scores / cap) * cap;
  const Array bias = attention_bias(n, queries, keys);
  // A finite floor keeps a row that may see nothing from being NaN. Its result is zero.
  const float least = std::numeric_limits<float>::lowest();
  Array y = matmul(softmax(bias ? scores + maximum(bias, least) : scores, -1), for_each_head(values));
  if (n.optional(3))
    y = y * cast(reduce(Code::REDUCE_ANY, apply(Code::GREATER_EQUAL, bias, least), {-1}), Element::FLOAT32);
  return {like_input(n, y), keys, values};
}

// Turns pairs of elements: neighbours if `interleaved`, and else one from each half.
Array rotary_embedding(const Source& n) {
  const Array x = with_heads(n, 0, "num_heads");
  const int64_t given = n.integer("rotary_embedding_dim", 0), depth = given > 0 ? given : x.fixed_size(3);
  const auto table = [&](int position) {
    const Array rows = n.optional(3) ? gather(n.input(position), 0, n.input(3)) : n.input(position);
    return unsqueeze(slice(rows, {{-1, 0, depth / 2}}), 1);
  };
  const bool is_interleaved = n.flag("interleaved");
  const Array a = slice(x, {is_interleaved ? Range{3, 0, depth, 2} : Range{3, 0, depth / 2}}),
              b = slice(x, {is_interleaved ? Range{3, 1, depth, 2} : Range{3, depth / 2, depth}});
  const Arrays turned{a * table(1) - b * table(2), a * table(2) + b * table(1)};
  const Array rotated = is_interleaved ? merge_axes(stack(turned, 4), 3, 5) : concat(turned, 3);
  return like_input(n, concat({rotated, slice(x, {{3, depth}})}, 3));
}

const Converter kConvertersForProducts[]{
    {"MatMul", "", [](const Source& n) { return matmul(n.input(), n.input(1)); }},
    {"Gemm", "alpha beta broadcast transA transB", gemm},
    {"Einsum", "equation", einsum},
    {"Attention",
     "is_causal kv_num_heads left_window_size=-1 q_num_heads qk_matmul_output_mode right_window_size=-1 "
     "scale softcap "
     "softmax_precision",
     attention},
    {"RotaryEmbedding", "interleaved num_heads rotary_embedding_dim", rotary_embedding},
};

}  // namespace
}  // namespace circlet::onnx
