#include <algorithm>
#include <unordered_map>

#include "formats/text.h"
#include "formats/text/option_parser.h"
#include "formats/text/tensor_syntax.h"
#include "ir/inference.h"
#include "ir/verifier.h"
#include "support/checked.h"
#include "support/text.h"

namespace circlet {
namespace {

class Parser {
 public:
  Parser(Scanner& scanner, const Module* elided_from) : scanner_(scanner), tensors_(scanner, elided_from) {}

  Module parse() {
    while (scanner_.peek().kind != Literal::Kind::kEnd) statement();
    return std::move(module_);
  }

 private:
  // A result as the left of `=` gives it.
  struct Declaration {
    Literal name;
    std::optional<WrittenType> written;
    bool is_variable = false;
  };

  Graph& graph() { return module_.graphs.empty() ? module_.graphs.emplace_back() : module_.graphs.back(); }
  int small_integer() { return checked_int(scanner_.integer(scanner_.take())); }

  // A keyword is one only where no mark follows it, so tensors may be called `input` or `output`.
  void statement() {
    static const std::unordered_map<std::string_view, void (Parser::*)()> kKeywords{
        {"circlet", &Parser::version},    {"description", &Parser::description},
        {"graph", &Parser::start_graph},  {"input", &Parser::input},
        {"const", &Parser::constant},     {"variable", &Parser::variable},
        {"tensor", &Parser::bare_tensor}, {"output", &Parser::outputs},
        {"order", &Parser::order},        {"signature", &Parser::signature},
        {"metadata", &Parser::metadata},  {"archive", &Parser::archive}};
    const Literal& first = scanner_.peek();
    if (!first.is_name()) scanner_.fail_expecting("a statement", first);
    const Literal& second = scanner_.peek(1);
    const auto keyword = kKeywords.find(lower_case(first.text));
    if (first.kind == Literal::Kind::kWord && keyword != kKeywords.end() &&
        (second.kind != Literal::Kind::kMark || second.is_mark('['))) {
      scanner_.take();
      (this->*keyword->second)();
    } else {
      node();
    }
  }

  void version() {
    const int version = small_integer();
    require(version >= 1 && version <= kTextVersion,
            "this is version {} of the text format, and this Circlet reads up to {}; upgrade it", version,
            kTextVersion);
  }

  void description() { module_.description = scanner_.bytes(scanner_.take()); }
  void archive() { module_.archive = tensors_.bytes(); }

  void metadata() {
    const Literal name = scanner_.take();
    scanner_.expect('=');
    if (name.kind == Literal::Kind::kWord && name.text == "_")
      return module_.unnamed_metadata.push_back(tensors_.bytes());
    module_.metadata.push_back({scanner_.bytes(name), tensors_.bytes()});
  }

  // {key=value, ...}, if it follows. `read` gets each key, and returns whether it knows it.
  void attributes(const auto& read) {
    if (!scanner_.accept('{')) return;
    scanner_.items_until('}', [&] {
      const Literal key = scanner_.take();
      scanner_.expect('=');
      if (!key.is_name() || !read(key.text)) scanner_.fail_expecting("an attribute of this statement", key);
    });
  }

  void signature() {
    Signature& signature = module_.signatures.emplace_back(scanner_.name());
    attributes([&](const std::string& key) {
      if (key == "graph") signature.graph = small_integer();
      if (key != "inputs" && key != "outputs") return key == "graph";
      attributes([&](const std::string& alias) {
        (key == "inputs" ? signature.inputs : signature.outputs).push_back({alias, small_integer()});
        return true;
      });
      return true;
    });
  }

  void start_graph() {
    names_.clear();
    module_.graphs.emplace_back().name = scanner_.name("the graph's name");
    attributes([&](const std::string& key) {
      graph().debug_metadata_index = small_integer();
      return key == "debug_metadata_index";
    });
  }

  Declaration declaration() {
    if (!scanner_.peek().is_name()) scanner_.fail_expecting("a name", scanner_.peek());
    Declaration declaration{scanner_.take()};
    if (!scanner_.accept(':')) return declaration;
    declaration.is_variable = scanner_.peek().text == "variable";
    if (declaration.is_variable) scanner_.take();
    declaration.written = tensors_.type();
    return declaration;
  }

  Value& declare(const Declaration& declaration, Type type) {
    scanner_.blame(declaration.name);
    const std::string& name = declaration.name.text;
    require(!names_.contains(name), "{} is already defined", quote(name));
    Value& value = *(names_[name] = &graph().add_value(name, std::move(type)));
    value.is_variable = declaration.is_variable;
    if (declaration.written) value.stored = declaration.written->stored;
    return value;
  }

  Value& declare_typed(const Declaration& declaration) {
    scanner_.blame(declaration.name);
    require(declaration.written && declaration.written->has_shape,
            "{0} needs a type and a shape, as in {0}: float32[1, 4]", print_name(declaration.name.text));
    return declare(declaration, declaration.written->type);
  }

  Value& lookup(const Literal& name) {
    if (!name.is_name()) scanner_.fail_expecting("a name", name);
    scanner_.blame(name);
    require(names_.contains(name.text), "{} is not defined above this point", quote(name.text));
    return *names_.at(name.text);
  }

  void input() {
    const Declaration declared = declaration();
    const bool is_repeat = !declared.written && names_.contains(declared.name.text);
    graph().add_input(is_repeat ? lookup(declared.name) : declare_typed(declared));
  }

  void bare_tensor() { declare_typed(declaration()); }

  void constant() {
    const Declaration declared = declaration();
    scanner_.expect('=');
    const Tensor tensor = tensors_.data(declared.written);
    declare(declared, tensor.type).data = tensor.data;
  }

  void variable() {
    const Declaration declared = declaration();
    Value& value = declare_typed(declared);
    value.is_variable = true;
    if (scanner_.accept('=')) value.data = tensors_.data(declared.written).data;
  }

  void outputs() {
    do {
      graph().add_output(lookup(scanner_.take()));
    } while (scanner_.accept(','));
  }

  void order() {
    std::vector<Value*> values;
    for (Value& value : graph().values()) values.push_back(&value);
    // It only orders the file's tensor table, so an edit that outdates it does no harm.
    for (const int64_t position : scanner_.integers(scanner_.literal())) {
      if (position >= 0 && position < std::ssize(values)) graph().move_to_end(*values[position]);
    }
  }

  // [results =] OPERATOR(operands, options) [{attributes}]
  void node() {
    std::vector<Declaration> declared;
    if (!scanner_.peek(1).is_mark('(')) {
      do {
        declared.push_back(declaration());
      } while (scanner_.accept(','));
      scanner_.expect('=');
    }
    const Literal name = scanner_.take();
    const std::optional<Opcode> opcode =
        name.kind == Literal::Kind::kString ? Opcode::custom(name.text) : Opcode::named(name.text);
    if (!opcode)
      scanner_.fail_expecting("an operator such as CONV_2D, or a custom operator's name in quotes", name);

    Operation operation(*opcode);
    const std::vector<Value*> operands =
        arguments(operation, declared.empty() ? name.text : declared[0].name.text);
    const std::vector<Value*> intermediates = node_attributes(operation);
    scanner_.blame(name);
    Node& added = graph().add_node(operation, operands, results(declared, operation, operands));
    for (Value* intermediate : intermediates) added.add_intermediate(*intermediate);
  }

  std::vector<Value*> arguments(Operation& operation, const std::string& prefix) {
    std::vector<Literal> positional;
    WrittenOptions options;
    scanner_.expect('(');
    scanner_.items_until(')', [&] {
      Literal argument = scanner_.literal();
      if (scanner_.accept('=')) {
        options.emplace_back(std::move(argument), scanner_.literal());
      } else {
        positional.push_back(std::move(argument));
      }
    });
    set_options(operation, options, scanner_);

    // In MUL(x, 2), the 2 is a float if x is.
    const bool has_float_operand = std::ranges::any_of(positional, [&](const Literal& argument) {
      if (!argument.is_name()) return tensors_.untyped(argument, false).type.element == Element::FLOAT32;
      return names_.contains(argument.text) && names_.at(argument.text)->type.element == Element::FLOAT32;
    });
    const Operator* definition = find_definition(operation.opcode);
    std::vector<Value*> operands;
    for (const Literal& argument : positional) {
      const int position = static_cast<int>(operands.size());
      const bool is_keyword = argument.kind == Literal::Kind::kWord && !names_.contains(argument.text);
      if (argument.kind == Literal::Kind::kWord && argument.text == "_") {
        operands.push_back(nullptr);
      } else if (argument.is_name() &&
                 !(is_keyword && (argument.text == "true" || argument.text == "false"))) {
        operands.push_back(&lookup(argument));
      } else {
        scanner_.blame(argument);
        const bool wants_float =
            has_float_operand && definition && definition->operand_at(position).holds_reals();
        operands.push_back(&graph().add_constant(formatted("{}/{}", prefix, position),
                                                 tensors_.untyped(argument, wants_float)));
      }
    }
    return operands;
  }

  std::vector<Value*> node_attributes(Operation& operation) {
    std::vector<Value*> intermediates;
    attributes([&](const std::string& key) {
      if (key == "version") {
        operation.version = small_integer();
      } else if (key == "debug_metadata_index") {
        operation.debug_metadata_index = small_integer();
      } else if (key == "custom_options") {
        operation.custom_options = tensors_.bytes();
      } else if (key == "mutating_variable_inputs") {
        for (const int64_t flag : scanner_.integers(scanner_.literal()))
          operation.mutating_variable_inputs.push_back(flag != 0);
      } else if (key == "intermediates") {
        for (const Literal& name : scanner_.literal().items) intermediates.push_back(&lookup(name));
      } else {
        return false;
      }
      return true;
    });
    return intermediates;
  }

  std::vector<Value*> results(const std::vector<Declaration>& declared, const Operation& operation,
                              const std::vector<Value*>& operands) {
    const auto is_complete = [](const Declaration& result) {
      return result.written && result.written->has_shape;
    };
    std::vector<Type> inferred;
    if (!std::ranges::all_of(declared, is_complete)) {
      in_context([&] { return operation.opcode.name(); },
                 [&] {
                   inferred = infer_types(operation, operands).value_or(inferred);
                   require(!inferred.empty(),
                           "the result's type cannot be inferred; give it, as in y: float32[1, 4] = ...");
                   require(inferred.size() == declared.size(), "it has {} results, not {}", inferred.size(),
                           declared.size());
                 });
    }
    std::vector<Value*> values;
    for (const Declaration& result : declared) {
      Type type = result.written ? result.written->type : inferred[values.size()];
      if (!is_complete(result)) type.shape = inferred[values.size()].shape;
      values.push_back(&declare(result, std::move(type)));
    }
    return values;
  }

  Scanner& scanner_;
  TensorParser tensors_;
  Module module_;
  std::unordered_map<std::string, Value*> names_;
};

}  // namespace

Module parse_text(std::string_view text, const Module* elided_from) {
  Scanner scanner(text);
  Module module =
      in_context([&] { return scanner.place(); }, [&] { return Parser(scanner, elided_from).parse(); });
  for (Graph& graph : module.graphs) make_names_unique(graph);
  verify(module);
  module.record_sources();
  return module;
}

}  // namespace circlet
