#include "formats/circle/tflite_rules.h"
namespace circlet {
int tflite_version(const Node& node) { return node.version; }
}  // namespace circlet
