// bind w l: the loops become the digits of a thread's number in its block, here 32*w + l for an l of 32.
// They need not nest in that order, nor directly. Right if no two iterations of any of them conflict;
// whatever crosses threads between such loops gets a barrier from lowering. A loop may also be one that a
// reduction reduces over, whose threads then merge their results. More threads than a block holds
// become a cluster of blocks, where the machine has those.
#include "steps/marks.h"
#include "support/algorithm.h"

namespace tw {

void steps::bind(Program& program, StepArguments& arguments) {
  constexpr int64_t kMostThreads = 8192;
  const std::vector<std::vector<Place>> nests = named_nests(program, arguments);
  std::set<const Loop*> bound;
  for (const std::vector<Place>& nest : nests) {
    int64_t threads = 1;
    std::vector<int64_t> strides(nest.size());
    for (size_t digit = nest.size(); digit-- > 0;) {
      strides[digit] = threads;
      threads *=
          std::clamp<int64_t>(require_constant_extent(nest[digit].loop(), "bound to threads"), 1, 1 << 22);
      if (threads > kMostThreads) {
        refuse(fmt::format("a cluster of blocks has at most {} threads, and these loops have more iterations",
                           kMostThreads),
               fmt::format("Try `split {0} 32` and bind {0}1", nest[digit].loop().name));
      }
    }
    for (size_t digit = 0; digit < nest.size(); ++digit) {
      Loop& loop = nest[digit].loop();
      if (bound.contains(&loop) &&
          (loop.marks.thread_stride != strides[digit] || loop.marks.thread_count != threads)) {
        refuse(fmt::format("the nests inside loop {} would number their threads differently", loop.name),
               "Give the inner loops of all those nests the same lengths");
      }
      set_mapping(program, nest[digit], Mapping::Thread);
      loop.marks.thread_stride = strides[digit];
      loop.marks.thread_count = threads;
      bound.insert(&loop);
    }
  }
  for (const Site& site : sites_in(program.body)) {
    const auto earlier = std::ranges::find_if(site.loops, [&](const Loop* loop) {
      return loop->marks.mapping == Mapping::Thread && !bound.contains(loop);
    });
    if (earlier != site.loops.end() &&
        std::ranges::any_of(site.loops, [&](const Loop* loop) { return bound.contains(loop); })) {
      refuse(fmt::format("loop {} of the same nest is bound already", (*earlier)->name),
             "Bind all the loops of a nest in one step");
    }
  }
}

}  // namespace tw
