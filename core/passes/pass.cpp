#include "passes/pass.h"

#include <algorithm>

#include "support/text.h"

namespace circlet {
namespace {

std::map<std::string_view, const Pass*>& passes_by_name() {
  static std::map<std::string_view, const Pass*> passes;
  return passes;
}

// How many of the three-letter pieces of `typed` the name lacks, and half its surplus letters.
size_t unlikeness(std::string_view name, std::string_view typed) {
  size_t misses = (name.size() - std::min(name.size(), typed.size())) / 2;
  for (size_t i = 0; i + 3 <= typed.size(); ++i) misses += name.contains(typed.substr(i, 3)) ? 0 : 2;
  return misses;
}

}  // namespace

std::vector<std::string> items_of(const Flags& flags, std::string_view flag) {
  std::vector<std::string> items;
  for (const auto piece : std::views::split(flags.find(flag)->second, ',')) {
    std::string_view item(piece);
    while (item.starts_with(' ')) item.remove_prefix(1);
    while (item.ends_with(' ')) item.remove_suffix(1);
    items.emplace_back(item);
  }
  return items;
}

Pass::Enrolment::Enrolment(const Pass* pass) {
  require(passes_by_name().emplace(pass->name, pass).second, "the pass {} is defined twice", pass->name);
}

std::vector<const Pass*> all_passes() {
  std::vector<const Pass*> passes;
  for (const auto& [name, pass] : passes_by_name()) passes.push_back(pass);
  return passes;
}

const Pass& pass_named(std::string_view name) {
  if (const auto found = passes_by_name().find(name); found != passes_by_name().end()) return *found->second;
  const Pass* nearest =
      std::ranges::min(all_passes(), {}, [&](const Pass* pass) { return unlikeness(pass->name, name); });
  fail("there is no pass {}; the nearest is {}, and `circlet passes` lists them all", quote(name),
       nearest->name);
}

}  // namespace circlet
