#include "server/listing.h"

#include <cctype>

#include "codegen/codegen.h"
#include "codegen/names.h"
#include "ir/tree.h"
#include "support/text.h"

namespace tw::server {
namespace {

/// A part of a text, with its offset.
struct Piece {
  std::string_view text;
  size_t from = 0;

  [[nodiscard]] size_t to() const { return from + text.size(); }
};

std::vector<Piece> split_lines(std::string_view text) {
  std::vector<Piece> lines;
  for (size_t from = 0; from < text.size(); from = lines.back().to() + 1)
    lines.push_back({text.substr(from, text.find('\n', from) - from), from});
  return lines;
}

/// Identifiers and numbers.
std::vector<Piece> words_in(const Piece& line) {
  const auto is_letter = [&](size_t i) {
    return i < line.text.size() &&
           (std::isalnum(static_cast<unsigned char>(line.text[i])) != 0 || line.text[i] == '_');
  };
  std::vector<Piece> words;
  for (size_t i = 0; i < line.text.size(); ++i) {
    const size_t start = i;
    while (is_letter(i)) ++i;
    if (i > start) words.push_back({line.text.substr(start, i - start), line.from + start});
  }
  return words;
}

/// Takes in the subscripts, and cuts short the access that this one is a subscript of.
void add_access(Listing& listing, Place place, const Piece& word) {
  if (!listing.spans.empty() && listing.spans.back().to > word.from)
    listing.spans.back().to = listing.text.find('[', listing.spans.back().from);
  size_t to = word.to();
  for (int depth = 0; to < listing.text.size() && (depth > 0 || listing.text[to] == '['); ++to)
    depth += (listing.text[to] == '[' ? 1 : 0) - (listing.text[to] == ']' ? 1 : 0);
  listing.spans.push_back({std::move(place), word.from, to});
}

/// Walks the tree and the lines of its text together.
class TreeMarker {
 public:
  TreeMarker(const Program& program, Listing& listing)
      : program_(program), listing_(listing), lines_(split_lines(listing.text)) {}

  void mark(const Body& body) {
    for (const Node& node : body) {
      while (is_declaration(lines_.at(next_))) ++next_;
      const Piece& line = lines_.at(next_++);
      if (node.loop() == nullptr) {
        mark_statement(*node.statement(), line);
        continue;
      }
      const std::vector<Site> inside = sites_in(node);
      listing_.spans.push_back(
          {{Place::Kind::Loop, node.loop()->name, inside.empty() ? "" : inside.front().statement->id},
           line.from + line.text.find("for"),
           line.from + std::min(line.text.find(" @"), line.text.size())});
      mark(node.loop()->body);
    }
  }

 private:
  static bool is_declaration(const Piece& line) {
    return line.text.substr(line.text.find_first_not_of(' ')).starts_with("local ");
  }

  /// The first word is the statement's id, and the second its target.
  void mark_statement(const Statement& statement, const Piece& line) {
    const std::vector<Piece> words = words_in({line.text.substr(0, line.text.find(" @")), line.from});
    for (size_t i = 1; i < words.size(); ++i) {
      const std::string name(words[i].text);
      const bool is_array = program_.temporaries.contains(name) || program_.argument(name) != nullptr;
      if (is_array && listing_.text[words[i].to()] != '(')
        add_access(listing_, {i == 1 ? Place::Kind::Write : Place::Kind::Read, name, statement.id}, words[i]);
    }
  }

  const Program& program_;
  Listing& listing_;
  std::vector<Piece> lines_;
  size_t next_ = 0;
};

/// The printers say which accesses a line holds, and of which statement. This finds them in it.
class SourceMarker {
 public:
  SourceMarker(const Program& program, const codegen::Names& names, const std::vector<SourceMark>& marks,
               Listing& listing)
      : program_(program), names_(names), marks_(marks), listing_(listing), sites_(sites_in(program.body)) {
    for_each_loop(program.body, [&](const Loop& loop, const Nest&) { loops_.insert(loop.name); });
  }

  void mark() {
    const std::vector<Piece> lines = split_lines(listing_.text);
    // The kernel's function starts after the last blank line above its first mark.
    size_t first = marks_.empty() ? lines.size() : marks_.front().line - 1;
    while (first > 0 && first < lines.size() && !lines[first - 1].text.empty()) --first;
    listing_.first_line = first < lines.size() ? static_cast<int>(first) + 1 : 1;
    for (size_t index = first; index < lines.size(); ++index) {
      while (next_ < marks_.size() && static_cast<size_t>(marks_[next_].line) <= index) ++next_;
      const std::vector<Piece> words = words_in(lines[index]);
      mark_counter(lines[index], words);
      mark_accesses(static_cast<int>(index) + 1, words);
    }
  }

 private:
  /// A loop that became blocks or threads is no `for` any more, but its counter is still declared.
  void mark_counter(const Piece& line, const std::vector<Piece>& words) {
    if (words.size() < 3 || (words[0].text != "for" && words[0].text != "const")) return;
    const Piece& counter = words[2];
    if (!line.text.substr(counter.to() - line.from).starts_with(" = ")) return;
    const std::optional<std::string> loop = loop_printed_as(std::string(counter.text));
    if (!loop) return;
    listing_.spans.push_back(
        {{Place::Kind::Loop, *loop, statement_inside(*loop)}, words[0].from, counter.to()});
  }

  /// Lowering and printing add suffixes to a name that is taken: `i_2`, `i_thread`, `int_`.
  [[nodiscard]] std::optional<std::string> loop_printed_as(std::string counter) const {
    while (!loops_.contains(counter)) {
      const size_t cut = counter.rfind('_');
      if (cut == std::string::npos) return std::nullopt;
      const std::string suffix = counter.substr(cut + 1);
      if (suffix != "thread" && suffix.find_first_not_of("0123456789") != std::string::npos)
        return std::nullopt;
      counter.resize(cut);
    }
    return counter;
  }

  /// The next to make an access, of those in a loop of this name.
  [[nodiscard]] std::string statement_inside(const std::string& loop) const {
    for (size_t i = next_; i < marks_.size(); ++i) {
      for (const Site& site : sites_) {
        if (site.statement->id == marks_[i].statement && site.depth_of(loop)) return site.statement->id;
      }
    }
    return "";
  }

  /// Of two accesses to one array in a line, the write is printed first.
  void mark_accesses(int line, const std::vector<Piece>& words) {
    std::vector<SourceMark> open;
    for (size_t i = next_; i < marks_.size() && marks_[i].line == line; ++i) {
      const SourceMark& mark = marks_[i];
      const bool is_known =
          program_.temporaries.contains(mark.name) || program_.argument(mark.name) != nullptr;
      if (mark.kind != SourceMark::Kind::Loop && is_known && names_.has(mark.name))
        open.insert(mark.kind == SourceMark::Kind::Write ? open.begin() : open.end(), mark);
    }
    for (const Piece& word : words) {
      const auto mark = std::ranges::find_if(
          open, [&](const SourceMark& other) { return names_[other.name] == word.text; });
      if (mark == open.end()) continue;
      const bool writes = mark->kind == SourceMark::Kind::Write;
      add_access(listing_, {writes ? Place::Kind::Write : Place::Kind::Read, mark->name, mark->statement},
                 word);
      open.erase(mark);
    }
  }

  const Program& program_;
  const codegen::Names& names_;
  const std::vector<SourceMark>& marks_;
  Listing& listing_;
  std::vector<Site> sites_;
  std::set<std::string> loops_;
  size_t next_ = 0;  // the first mark that is not above the present line
};

}  // namespace

Listing tree_listing(const Program& program) {
  Listing listing{.language = "tree", .text = to_string(program)};
  TreeMarker(program, listing).mark(program.body);
  return listing;
}

Listing source_listing(const Variant& variant) {
  const Target& target = variant.target;
  const Module module = lower(variant);
  SourceCode code = emit_source(module, target);
  Listing listing{.language = std::string(language_of(target).name), .text = std::move(code.text)};
  const codegen::Names names(module, target.is_gpu ? target.gpu.dialect : Dialect::Cuda);
  SourceMarker(variant.plan.program, names, code.marks, listing).mark();
  return listing;
}

}  // namespace tw::server
