#include "sim/census/census.h"

#include <algorithm>
#include <deque>
#include <random>

#include "sim/census/outline.h"

namespace tw::census {
namespace {

/// Into how many pieces the iterations may at first be cut on the way to a scope: a share of the first
/// number, within the other two.
constexpr int64_t kPiecesInAll = 1 << 18;
constexpr int64_t kFewestPieces = 1 << 7;
constexpr int64_t kMostPieces = 1 << 13;
/// If that leaves estimates, it is tried again with this many times the pieces, while the effort lasts.
constexpr int64_t kGrowth = 32;
constexpr int64_t kEffort = 1 << 20;
constexpr int64_t kLargestAllowance = int64_t{1} << 50;
/// Ranges decide nothing about data, so these pieces are only a sample.
constexpr int64_t kPiecesOfData = 1 << 12;
constexpr size_t kSamples = 16;

/// Some of the runs of a scope.
struct Piece {
  Box box;
  double runs = 0;  // more than the box holds, if it stands for others
  int64_t times = 0;
};

class Tally {
 public:
  /// Gives up once it has handled `effort` pieces.
  Tally(const Census& outline, int64_t allowance, int64_t effort)
      : scopes_(outline.scopes), formulas_(outline.formulas), effort_left_(effort) {
    enter(scopes_.front(), {Box(outline.counters, {0, 0}), 1}, allowance);
    for (Scope& scope : scopes_) {
      if (scope.parent >= 0 && !scopes_[scope.parent].is_exact) scope.is_exact = false;
    }
  }

  [[nodiscard]] const std::vector<Scope>& scopes() const { return scopes_; }
  [[nodiscard]] Trust trust() const { return trust_; }
  /// Whether more pieces would have made a count exact.
  [[nodiscard]] bool was_cut_short() const { return was_cut_short_; }
  /// Negative if it gave up.
  [[nodiscard]] int64_t effort_left() const { return effort_left_; }

 private:
  void enter(Scope& scope, const Piece& piece, int64_t allowance) {
    if (--effort_left_ < 0) return;
    scope.count += piece.runs;
    if (scope.has_accesses) keep_points(scope, piece);
    for (const int number : scope.children) {
      Scope& child = scopes_[number];
      std::vector<Piece> parts = parts_that_enter(child, piece, allowance);
      for (Piece& part : parts) {
        part.runs *= static_cast<double>(part.times);
        if (child.kind != Scope::Kind::Condition) part.box[child.counter] = {0, part.times - 1};
        enter(child, part, std::max<int64_t>(allowance / std::ssize(parts), 1));
      }
    }
  }

  /// In each, the scope runs a fixed and positive number of times. Large pieces are halved first.
  std::vector<Piece> parts_that_enter(Scope& scope, const Piece& whole, int64_t allowance) {
    const Trust trust = formulas_.trust_of(scope.times);
    trust_ = std::max(trust_, trust);
    if (trust != Trust::Exact) scope.is_exact = false;
    if (trust == Trust::Unknown)
      return {{whole.box, whole.runs / (scope.kind == Scope::Kind::Condition ? 2 : 1), 1}};
    const Interval at_once = formulas_.range(scope.times, whole.box);
    if (at_once.high <= 0) return {};
    if (at_once.low == at_once.high) return {{whole.box, whole.runs, at_once.low}};

    if (trust == Trust::Data) allowance = std::min(allowance, kPiecesOfData);
    std::vector<Piece> parts;
    for (std::deque<Piece> open{whole}; !open.empty() && --effort_left_ >= 0;) {
      Piece piece = std::move(open.front());
      open.pop_front();
      const Interval times = formulas_.range(scope.times, piece.box);
      if (times.high <= 0) continue;
      if (times.low == times.high) {
        piece.times = times.low;
        parts.push_back(std::move(piece));
        continue;
      }
      const size_t counter = formulas_.loosest_counter(scope.times, piece.box);
      if (allowance-- > 0) {
        open.push_back(split_off(piece, counter));
      } else {
        scope.is_exact = false;
        was_cut_short_ = was_cut_short_ || trust == Trust::Exact;
        piece.box[counter] = any_of(piece.box[counter]);
      }
      open.push_back(std::move(piece));
    }
    return parts;
  }

  /// Takes the first half from `piece`. Dividing first keeps whole numbers whole.
  static Piece split_off(Piece& piece, size_t counter) {
    Interval& range = piece.box[counter];
    const int64_t length = range.high - range.low + 1;
    const int64_t half = length / 2;
    Piece first{piece.box, piece.runs / static_cast<double>(length) * static_cast<double>(half)};
    first.box[counter].high = range.low + half - 1;
    range.low += half;
    piece.runs -= first.runs;
    return first;
  }

  Interval any_of(Interval range) {
    const int64_t value = std::uniform_int_distribution(range.low, range.high)(random_);
    return {value, value};
  }

  /// Each sample is as likely to be any of the scope's runs so far.
  void keep_points(Scope& scope, const Piece& piece) {
    const bool is_new = scope.points.empty();
    if (is_new) scope.points.resize(1 + kSamples);
    Box& first = scope.points.front();
    if (is_new ||
        std::ranges::lexicographical_compare(piece.box, first, {}, &Interval::low, &Interval::low)) {
      first = piece.box;
      for (Interval& range : first) range.high = range.low;
    }
    std::bernoulli_distribution replaces(std::min(piece.runs / scope.count, 1.0));
    for (size_t sample = 1; sample <= kSamples; ++sample) {
      if (!is_new && !replaces(random_)) continue;
      scope.points[sample] = piece.box;
      for (Interval& range : scope.points[sample]) range = any_of(range);
    }
  }

  std::vector<Scope> scopes_;
  const Formulas& formulas_;
  int64_t effort_left_;
  Trust trust_ = Trust::Exact;
  bool was_cut_short_ = false;
  std::mt19937_64 random_;
};

}  // namespace

Census take_census(const Module& module, const Inputs& inputs) {
  Census census = outline(module, inputs);
  int64_t allowance = std::clamp(kPiecesInAll / std::ssize(census.scopes), kFewestPieces, kMostPieces);
  std::optional<Tally> best(std::in_place, census, allowance, std::numeric_limits<int64_t>::max());
  for (int64_t effort = kEffort; best->was_cut_short() && allowance < kLargestAllowance;) {
    allowance *= kGrowth;
    Tally finer(census, allowance, effort);
    effort = finer.effort_left();
    if (effort < 0) break;
    best.emplace(std::move(finer));
  }
  census.scopes = best->scopes();
  census.trust = best->trust();
  census.was_sampled = best->was_cut_short();
  return census;
}

}  // namespace tw::census
