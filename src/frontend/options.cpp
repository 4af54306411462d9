#include "frontend/options.h"

#include "frontend/expression_parser.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::frontend {
namespace {

bool sees_end_of_item(const Tokens& tokens) {
  return tokens.sees(":") || tokens.sees(",") || tokens.sees("}");
}

/// Items parted by colons. The lexer has cut a glob such as `load_*` in pieces, which this joins again.
std::vector<Word> parse_items(Tokens& tokens) {
  std::vector<Word> items;
  do {
    if (sees_end_of_item(tokens)) tokens.refuse_here("a value for the option");
    Word item{.at = tokens.peek().at};
    do {
      item.text += tokens.take().text;
    } while (tokens.peek().attached && !sees_end_of_item(tokens));
    items.push_back(std::move(item));
  } while (tokens.accept(":"));
  return items;
}

void parse_dependencies(Tokens& tokens, Options& options) {
  std::vector<Word> items = parse_items(tokens);
  if (items.front().text.starts_with('*')) {
    options.only_listed_dependencies = true;
    items.front().text.erase(0, 1);
    if (items.front().text.empty()) items.erase(items.begin());
  }
  append(options.dependencies, std::move(items));
}

void parse_duplicates(Tokens& tokens, Options& options) {
  do {
    Duplicate duplicate{tokens.expect_name("an iname")};
    if (tokens.accept("->")) duplicate.new_name = tokens.expect_name("a name for the new iname");
    options.duplicates.push_back(std::move(duplicate));
  } while (tokens.accept(":"));
}

void parse_option(const Word& key, Tokens& tokens, Warnings& warnings, Options& options) {
  const std::vector<std::string> known{"id",  "id_prefix", "dep",  "inames", "if",    "nosync",
                                       "dup", "priority",  "tags", "groups", "atomic"};
  const std::string& name = key.text;
  if (name == "conflicts" || name == "dep_query" || name == "nosync_query") {
    refuse(key.at, "the option `{}` is not supported. Order the statements with `dep`.", name);
  }
  if (!contains(known, name)) refuse(key.at, "there is no option `{}`.{}", name, did_you_mean(name, known));
  if (name == "atomic" && !tokens.sees("=")) return;
  tokens.expect("=");
  if (name == "id") {
    options.id = tokens.expect_name("an id");
  } else if (name == "id_prefix") {
    options.id_prefix = tokens.expect_name("the start of an id").text;
  } else if (name == "dep") {
    parse_dependencies(tokens, options);
  } else if (name == "inames") {
    if (!tokens.accept("+")) options.only_listed_inames = true;
    if (!sees_end_of_item(tokens)) append(options.inames, tokens.expect_names("an iname", ":"));
  } else if (name == "if") {
    do {
      options.conditions.push_back(parse_expression(tokens, warnings));
    } while (tokens.accept(":"));
  } else if (name == "nosync") {
    for (const Word& item : parse_items(tokens)) {
      options.may_race_with.push_back({item.text.substr(0, item.text.find('@')), item.at});
    }
  } else if (name == "dup") {
    parse_duplicates(tokens, options);
  } else {
    parse_items(tokens);  // hints to Loopy's scheduler, which change nothing in a sequential program
  }
}

}  // namespace

void parse_options(Tokens& tokens, Warnings& warnings, Options& options) {
  tokens.expect("{");
  while (!tokens.accept("}")) {
    if (!tokens.sees(Token::Kind::Name)) tokens.refuse_here("an option");
    const Token& key = tokens.take();
    parse_option({std::string(key.text), key.at}, tokens, warnings, options);
    if (!tokens.sees("}") && !tokens.accept(",")) tokens.refuse_here("`,` or `}`");
  }
}

}  // namespace tw::frontend
