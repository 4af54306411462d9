// Each refusal: its message, and that the way forward which it offers works.
#include "common/expectations.h"

namespace tw {
namespace {

// The last step is refused with a message that holds `words`. `repaired` follows the remedy.
void expect_refusal(const std::string& kernel, const std::string& schedule, const std::string& words,
                    const std::string& repaired = "") {
  SCOPED_TRACE(kernel + ": " + schedule);
  const Schedule steps = schedule_from(schedule);
  const std::string message = refusal_of(kernel, schedule);
  EXPECT_TRUE(message.starts_with(fmt::format("step {}, {}: ", steps.size(), to_string(steps.back()))))
      << message;
  EXPECT_TRUE(has_text(message, words));
  EXPECT_TRUE(has_text(message, ".\n")) << "there is no remedy";
  if (!repaired.empty()) EXPECT_TRUE(is_right(kernel, repaired));
}

TEST(Refusal, OfUnknownNames) {
  expect_refusal("product", "spilt i 4", "there is no step `spilt`.\nDid you mean `split`?");
  expect_refusal("product", "tile_everything", "The steps are split, reorder, fuse");
  expect_refusal("product", "split i 4; unroll i", "there is no loop `i`");
  expect_refusal("product", "unroll nothing", "Choose from i, j and k.");
  expect_refusal("blur", "unroll t.p", "there is no loop around t called `p`");
  expect_refusal("blur", "inline tt", "there is no statement `tt`");
  expect_refusal("product", "stage d at i", "there is no array `d`");
  expect_refusal("blur", "storage s heap", "there is no temporary `s`");
  expect_refusal("row_centring", "stage x at j", "2 loops are called j.\nSay which: `top.j` or `y.j`.",
                 "stage x at y.j");
}

TEST(Refusal, OfMalformedSteps) {
  expect_refusal("product", "split",
                 "a loop is missing.\nWrite it as `split LOOP SIZE... [lead=N] [-> NAME...]`.");
  expect_refusal("product", "unroll i 2 3", "`3` is not expected here");
  expect_refusal("product", "stage a in i", "expected `at` but found `in`");
  expect_refusal("product", "grid i band=2", "there is no option `band`");
  expect_refusal("product", "grid i j group=2 group=4", "option `group` is given twice");
  expect_refusal("product", "parallel i i", "loop i is named twice");
  expect_refusal("product", "stage a at i as 2x", "`2x` is not a name");
  expect_refusal("product", "stage a at i as b", "the name b is taken.\nTry `as b_2`.",
                 "stage a at i as b_2");
}

TEST(Refusal, OfStepsForUpdatesAndStores) {
  expect_refusal("matrix_vector", "atomic y", "y is a reduction, which also sets its initial value");
  expect_refusal("scatter", "atomic y", "y assigns to y, so the order of its iterations decides the result");
  expect_refusal("domain {[i]: 0<=i<n}\ny[at[i]] *= x[i]", "atomic y",
                 "machines have no atomic product of f32");
  expect_refusal("scatter", "privatize y at i", "y is no update inside loop i");
  expect_refusal("accumulator", "privatize add at i", "each iteration of i has its own s already");
  expect_refusal("running_scalar", "privatize add at j", "y uses s inside loop j");
  expect_refusal("histogram", "stream h", "h reads the elements that it stores");
  expect_refusal("histogram", "parallel i", "Try `atomic h` first", "atomic h; parallel i");
  expect_refusal("domain {[i]: 0<=i<n}\narg h: [4]\nh[at[i]] += x[i]\ny[i] = h[0]", "atomic h; parallel i",
                 "of y may read");
  expect_refusal("histogram", "privatize h at i shared", "would have the length l");
}

TEST(Refusal, OfThreadsThatCannotMerge) {
  expect_refusal("matrix_vector", "split i 4; split j 8; reorder i0 j0 j1 i1; bind j1", "both update y[",
                 "split i 4; split j 8; bind j1");
  expect_refusal("matrix_vector", "split i 4; split j 8; bind j1; reorder j0 j1 i1",
                 "loop j1 would no longer be free");
}

TEST(Refusal, OfReuse) {
  expect_refusal("row_centring", "reuse y in top", "are not in two loops that follow one another");
  expect_refusal("row_centring", "reuse top in y", "y uses nothing that top works out in every iteration");
  const std::string rows = "domain {[i,j,k]: 0<=i<m and 0<=j,k<n}\nfor i\n";
  expect_refusal(rows + "<> t = sum(j, 2*x[i,j] if j > 1 else 0)\ny[i,k] = 2*x[i,k] + t\nend", "reuse t in y",
                 "uses nothing");
  expect_refusal(rows + "<> t = sum(j, 2*x[i,j]) {id=t, dep=*}\nx[i,k] = 2*x[i,k] + t {dep=t}\nend",
                 "reuse t in x", "x writes x, so 2*x[i,j] may change between the two passes");
}

TEST(Refusal, OfCollapse) {
  expect_refusal("transpose", "fix m 3; fix n 4; unroll j; collapse i j", "loop j has a mark");
  expect_refusal("row_centring", "fix m 3; fix n 4; collapse y.i j",
                 "is not all that the loop before it holds");
  expect_refusal("matrix_vector", "fix m 3; fix n 4; collapse i j",
                 "y reduces over j and not over the loop beside it");
  expect_refusal("transpose", "collapse i j", "loop i has m iterations, and only a constant number");
  expect_refusal("transpose", "fix m 65536; fix n 65536; collapse i j", "a loop has at most");
}

TEST(Refusal, OfSkew) {
  expect_refusal("gauss_seidel", "skew i by j", "there is no loop j around x.i", "skew j by i");
  expect_refusal("transpose", "parallel j; skew j by i", "loop j is shared out or vectorized already",
                 "skew j by i; parallel j");
  expect_refusal("gauss_seidel", "skew j by i 100", "the factor must be a whole number from -64 to 64");
  expect_refusal("matrix_vector", "reorder j i; skew i by j", "which elements y writes would depend on j");
  expect_refusal("wavefront", "skew j by i; reorder j i; parallel i", "of x writes x[",
                 "skew j by i 2; reorder j i; parallel i");
}

TEST(Refusal, OfReverse) {
  expect_refusal(
      "prefix_sum", "reverse i",
      "iteration i=1 of x writes x[1], which iteration i=2 of x reads, and the new order would swap");
  expect_refusal("scatter", "reverse i", "may both write y[place[");
}

TEST(Refusal, OfRename) {
  expect_refusal("product", "rename i j", "the name j is taken");
  expect_refusal("product", "rename i a", "the name a is taken");
  expect_refusal("product", "rename i 2x", "`2x` is not a name");
}

TEST(Refusal, OfFix) {
  expect_refusal("scale", "fix m 4", "has no size `m`");
  expect_refusal("scale", "fix n 4; fix n 5", "size n is already fixed at 4");
  expect_refusal("multiple_of_four", "fix n 5", "the kernel assumes", "fix n 8");
}

TEST(Refusal, OfLayout) {
  expect_refusal("product", "layout a fortran", "expected `row_major`, `column_major`");
  expect_refusal("product", "layout a strides[1]", "there are 1 strides for the shape [m,l]");
  expect_refusal("product", "layout a order[0,0]", "an order names each axis once");
  expect_refusal("product", "layout a strides[p,q]", "is not written as a multiple of the stride");
  expect_refusal("product", "layout a strides[1,b]", "a stride may only use sizes, and `b` is none");
  expect_refusal("product", "layout a strides[0,1]", "a stride has to be positive");
  expect_refusal("product", "fix l 8; layout a strides[4,1]",
                 "leave room for 4 elements of an axis that has 8");
  expect_refusal("product", "layout a column_major; layout a strides[1,m+1]",
                 "`a` has the strides [1,m] already");
  expect_refusal("blur", "layout t column_major", "t is a temporary, not an argument", "transpose t");
}

TEST(Refusal, OfPrecompute) {
  expect_refusal("nested_rules", "precompute E at i", "no statement uses a rule `E`.\nChoose from C and D.");
  expect_refusal("scale", "precompute f at i", "Define it with `:=`");
  expect_refusal("domain {[i]: 1<=i<n}\nf(p) := 2*x[p-1]\nx[i] = f(i) + 1", "split i 4; precompute f at i0",
                 "reads afterwards", "split i 4; precompute f at i1");
  expect_refusal("domain {[i]: 0<=i<n}\nf(p) := 2*p\ny[i] = x[f(i)]", "precompute f at i",
                 "no value in loop i uses the rule f");
  expect_refusal(
      "domain {[i]: 0<=i<m}\ndomain {[k]: 0<=k<last}\narg x: [n]\nf(p) := 2*x[p]\n<> last = count[i]\ny[i] = "
      "sum(k, f(k))",
      "precompute f at i", "whose range depends on data", "split k 4; precompute f at k0");
}

TEST(Refusal, OfSplit) {
  expect_refusal("scale", "split i 0", "a tile size must be a whole number from 1 to 4194304, not `0`");
  expect_refusal("scale", "split i 99999999999999999999", "a tile size must be a whole number");
  expect_refusal("scale", "split i 65536; split i0 65536",
                 "an iteration of i0 covers 65536 elements, and a tile covers at most 4194304");
  expect_refusal("scale", "split i 4 8", "from 1 to 4, not `8`");
  expect_refusal("scale", "split i 4 -> outer", "a name for each new loop is missing");
  expect_refusal("scale", "split i 4 -> a+b c", "`a+b` is not a name");
  expect_refusal("domain {[i,i0]: 0<=i,i0<n}\ny[i,i0] = i", "split i 4", "the name i0 is taken",
                 "split i 4 -> tile rest");
  expect_refusal("scale", "vectorize i 4; split i 8", "Split it first, then mark the new loops",
                 "split i 8; vectorize i1 4");
  expect_refusal("scale", "split i " + join(std::vector<std::string>(64, "1"), " "),
                 "loops nest at most 64 deep");
}

TEST(Refusal, OfReorder) {
  expect_refusal(
      "wavefront", "reorder j i",
      "iteration (i=1, j=1) of x writes x[1,1], which iteration (i=2, j=0) of x reads, and the new "
      "order would swap the two.\nKeep i outside j.");
  expect_refusal("prefix_sum", "split i 4; reorder i1 i0",
                 "writes x[4], which iteration (i0=1, i1=0) of x reads");
  expect_refusal("product", "reorder i", "an order needs two loops or more");
  expect_refusal("blur", "reorder i q", "no statement is inside all of i and q");
  expect_refusal("csr", "reorder k i", "the bounds of k, first[i]..last[i], depend on i");
  expect_refusal("time_steps", "reorder i s", "statements t and u cannot get a loop s each");
  expect_refusal("diagonal_sums", "parallel j; reorder j i",
                 "loop j would no longer be free to run in parallel: iterations j=0 and j=1 both update y[1]",
                 "reorder j i");
}

TEST(Refusal, OfFuse) {
  expect_refusal(
      "two_stencils", "fuse i p",
      "iteration i=0 of y reads t[2], which iteration i=2 of t writes, and fusing would swap the two.\n"
      "Keep the loops apart, or try `compute_at`",
      "compute_at t p");
  expect_refusal("pipeline", "fuse i q", "it stands between the two loops.\nFuse or inline t first.",
                 "inline t; fuse i q");
  expect_refusal("scale", "fuse i", "there is only one such loop");
  expect_refusal("scale", "fuse i i", "both names mean one loop");
  expect_refusal("product", "fuse i j", "list them in `parallel` or `grid`", "parallel i j");
  expect_refusal("two_consumers", "fuse j y.q",
                 "not side by side in one body.\nFuse the loops around them first.", "fuse i p; fuse j y.q");
  expect_refusal("swap", "fission i; reorder b.j i; fuse a.i b.j", "loop j already holds a loop called i",
                 "fission i; fuse a.i b.i");
  expect_refusal("pipeline", "split i 4; split p 4; fuse i0 p0; bind i1; fuse i1 p1", "Fuse first, then bind",
                 "split i 4; split p 4; fuse i0 p0; fuse i1 p1; bind i1");
}

TEST(Refusal, OfFission) {
  expect_refusal(
      "time_steps", "fission s",
      "statements t and u cannot get a loop s each: iteration s=0 of u writes u[1], which iteration "
      "s=1 of t reads afterwards.\nLeave them together in s, and work on the loops inside it.",
      "parallel i; parallel p");
  expect_refusal("product", "fission i", "loop i has nothing to part there");
  expect_refusal("blur", "fission i after y", "statement y is not inside loop i");
  expect_refusal("csr", "stage x at k; fission k",
                 "whose length depends on data.\nSplit k first, and work on the inner loop.",
                 "stage x at k; split k 4; fission k1");
  expect_refusal("scale", "stage x at i; ring x_tile 2; fission i",
                 "x_tile has a ring, so it has to stay inside loop i");
  expect_refusal("scale", "stage x at i register; fission i", "x_tile would have the length n",
                 "stage x at i register; split i 4; fission i1");
}

TEST(Refusal, OfComputeAt) {
  expect_refusal("blur", "compute_at y i",
                 "y writes the argument y, and only a temporary can be computed elsewhere");
  expect_refusal("branches", "compute_at one i", "t is written by both one and two");
  expect_refusal("blur", "compute_at t i", "t is inside loop i already.\nChoose from p and q.",
                 "compute_at t q");
  expect_refusal("pipeline", "compute_at s p",
                 "s is also read outside the body of loop p.\nFuse the loops of its readers first.",
                 "fuse p q; compute_at s p");
  expect_refusal("csr", "compute_at first k", "first is also read outside the body of loop k");
  expect_refusal("blur", "split j 4; compute_at t p", "Use `compute_at` before its loops are split",
                 "compute_at t p; split j 4");
  expect_refusal("overwritten_input", "compute_at t q",
                 "iteration i=0 of t reads x[0], which iteration p=0 of x writes before the value is used");
  expect_refusal("domain {[i]: 0<=i<n}\ndomain {[p]: 0<=p<n}\n<> t[i] = x[i]\ny[p] = x[p]", "compute_at t p",
                 "nothing reads t");
  expect_refusal("shifted_loops",
                 "extract y over p; split y_part.p 4; split y.p 1; fuse p0; compute_at y_part y.p1",
                 "y_part carries values from one iteration of p0 to the next");
}

TEST(Refusal, OfSink) {
  expect_refusal("blur", "sink y into i",
                 "iteration (i=0, j=0) of y reads t[1,0], which iteration (i=1, j=0) of t writes, and "
                 "sinking would swap the two");
  expect_refusal("dense_layer", "sink c into i", "c is inside loop i already");
  expect_refusal("blur", "sink t into p", "t comes before loop p.\nTry `compute_at t p`.", "compute_at t p");
  expect_refusal("sum_and_consumer", "split p 4; sink y into i",
                 "y does not read, element for element, a temporary that loop i writes", "sink y into i");
  expect_refusal("scatter", "extract y over i; sink y into y_part.i",
                 "may both write y[place[0]] in statement y, so the order");
  expect_refusal("conditional_temporary", "sink y into j",
                 "which elements of t are finished in loop j depends on data");
  expect_refusal("triangular_temporary", "sink y into i",
                 "y also writes elements for which t[p] may not exist");
}

TEST(Refusal, OfInline) {
  expect_refusal("scale", "inline y", "y writes the argument y, and only a temporary can be inlined");
  expect_refusal("chained_products", "inline t",
                 "t is a reduction, which needs loops of its own.\nTry `compute_at t LOOP`.",
                 "compute_at t p");
  expect_refusal("temporary_recurrence", "inline t", "t is written by both t and seed");
  expect_refusal("blur", "split j 4; inline t", "Inline it before its loops are split", "inline t");
  expect_refusal("swap", "inline t",
                 "of t reads a[0,0], which iteration (i=0, j=0) of a writes before the value is used");
  expect_refusal("two_stencils", "stage x at i as near; inline t",
                 "t reads near, which exists only inside loop i",
                 "stage x at i as near; inline near; inline t");
}

TEST(Refusal, OfExtract) {
  expect_refusal("product", "extract c over i p",
                 "`i p` is not a list of loops around c.\nChoose from i, j and k.", "extract c over i k");
  expect_refusal("product", "extract c over i j", "no part of a[i,k]*b[k,j] depends on exactly i and j");
  expect_refusal(
      "swap", "extract a over i j",
      "b is written by b in the same nest, so it is not ready beforehand.\nTry `fission a.i` first.",
      "fission a.i; extract a over i j");
  expect_refusal("prefix_sum", "extract x over i", "x is written by x in the same nest");
  expect_refusal("domain {[i]: 0<=i<n}\narg x: [n]\nif w[i] > 0\ny[i] = x[i-1] if i > 0 else 0\nend",
                 "extract y over i", "can be evaluated only where y runs, which depends on data");
}

TEST(Refusal, OfStage) {
  expect_refusal("product", "stage a at i f32", "only a copy of f16 or bf16 elements");
  expect_refusal("blur", "stage x at p", "nothing in loop p uses x");
  expect_refusal("dense_layer", "stage a at i in c", "statement c does not use a in loop i");
  expect_refusal("dense_layer", "stage c_sum at i", "c_sum exists only inside loop j.\nStage it there",
                 "stage c_sum at j");
  expect_refusal("csr", "stage first at i", "first is used in a loop's bounds");
  expect_refusal("swap", "stage b at i in a",
                 "writes, so a copy would be out of date.\nStage it for all statements", "stage b at i");
  expect_refusal("product", "stage a at i shared",
                 "a_tile would have the length l, but registers and shared memory need a constant one",
                 "split k 4; stage a at k0 shared");
  expect_refusal(
      "product", "stage b at i as t[k,i]",
      "the layout [k,i] does not list the loops that index the buffer.\nWrite [k,j], in any order.",
      "stage b at i as t[j,k]");
  expect_refusal("blur", "stage x at i as near[j]", "Leave the layout out, to stage the box around them",
                 "stage x at i as near");
  expect_refusal("column_scan", "stage x at i",
                 "no common subscripts and loops, which writing a buffer back needs");
  expect_refusal(
      "histogram", "stage h at i",
      "iterations j=0 and j=1 may both update h[bin[0,0]] in statement h, but would each get an element",
      "stage h at j");
  expect_refusal("csr", "stage x at i", "Split k first, and work on the inner loop",
                 "split k 4; stage x at k0");
  expect_refusal("branches", "stage t at i", "the copy would read t where that may not have been written yet",
                 "storage t heap");
  expect_refusal("dense_layer", "split k 2; reorder k0 i j; sink c into c_sum.j; stage c at i",
                 "c_sum is still summing over k0 when c uses c.\nAdd `in c_sum`.",
                 "split k 2; reorder k0 i j; sink c into c_sum.j; stage c at j in c_sum");
  expect_refusal("conditional_temporary", "stage t at i", "run under different conditions");
  expect_refusal("domain {[i,j]: 0<=i,j<n}\nif w[i] > 0\ny[i] = sum(j, x[i,j])\nend",
                 "split i 4; stage w at i1; stage y at i0",
                 "which elements of y are written depends on data");
  expect_refusal("conditional_temporary", "stage w at j", "the elements that t writes depend on w_tile",
                 "stage w at i");
}

TEST(Refusal, OfCollect) {
  expect_refusal("product", "collect c over k", "c is no update inside loop k");
  expect_refusal("product_by_updates", "collect c over j", "c[i,j] is not one element throughout loop j");
  expect_refusal("running_scalar", "collect add over j", "needs or changes s inside loop j");
}

TEST(Refusal, OfRfactor) {
  expect_refusal("product", "rfactor c j", "c is no reduction over j.\nIt reduces over k.", "rfactor c k");
  expect_refusal("product_by_updates", "rfactor c k", "Write it with `sum`");
  expect_refusal("row_centring", "sink y into top.j; rfactor top j", "Use `rfactor` before `sink`",
                 "rfactor top j; sink y into top_merge.j");
  expect_refusal("domain {[i,j]: 0<=j<=i<n}\ns = sum((i,j), a[i,j])", "rfactor s j",
                 "the bounds of j depend on i, which is reduced too.\nTry `reorder j i` first.",
                 "reorder j i; rfactor s j");
  expect_refusal("csr", "rfactor y k", "Split k first", "split k 4; rfactor y k1");
}

TEST(Refusal, OfStorage) {
  expect_refusal("product", "storage a shared",
                 "a is an argument, not a temporary.\nMake a copy of it with `stage a at LOOP`.",
                 "stage a at k shared");
  expect_refusal("blur", "storage t", "the kind of memory is missing");
  expect_refusal("blur", "storage t register", "t would have the length m + 1",
                 "compute_at t q; storage t register");
  expect_refusal("blur", "storage t heap pad=-1", "pad must be a whole number from 0 to 4096");
}

TEST(Refusal, OfUnroll) {
  expect_refusal(
      "scale", "unroll i",
      "loop i has n iterations, and only a constant number can be unrolled.\nTry `split i 4` and use i1",
      "split i 4; unroll i1");
  expect_refusal("transpose", "split i 128; split j 128; unroll i1; unroll j1",
                 "statement y would be copied more than 8192 times.\nTry `unroll j1 4`");
}

TEST(Refusal, OfVectorize) {
  expect_refusal("prefix_sum", "vectorize i 8",
                 "iteration i=1 of x writes x[1], which iteration i=2 of x reads.\nLeave i sequential.");
  expect_refusal("scale", "vectorize i",
                 "loop i has n iterations, which is no number of lanes.\nTry `vectorize i 8`.",
                 "vectorize i 8");
  expect_refusal("scale", "vectorize i 6", "a vector has a power of two of lanes, up to 64, not 6",
                 "vectorize i 4");
  expect_refusal("transpose", "vectorize i 4; vectorize j 4",
                 "Vectorize one loop of a nest, and unroll the others", "vectorize i 4; unroll j 4");
  expect_refusal("csr", "vectorize k 8",
                 "Try `split k 8; rfactor y k1` first and name the loop `y.k1`, or use i instead.",
                 "split k 8; rfactor y k1; vectorize y.k1 8");
}

TEST(Refusal, OfParallel) {
  expect_refusal("product", "split k 4; parallel k0",
                 "step 2, parallel k0: iterations k0=0 and k0=1 both update c[0,0] in statement c.\n"
                 "Try `rfactor c k0` first and name the loop `c.k0`, or use i or j instead.",
                 "split k 4; rfactor c k0; parallel c.k0");
  expect_refusal("prefix_sum", "parallel i",
                 "iteration i=1 of x writes x[1], which iteration i=2 of x reads.\nLeave i sequential.");
  expect_refusal("shift_left", "parallel i",
                 "iteration i=0 of x reads x[2], which iteration i=2 of x writes");
  expect_refusal("column_scan", "parallel i", "Leave i sequential, and use j instead.", "parallel j");
  expect_refusal("scatter", "parallel i", "iterations i=0 and i=1 may both write y[place[0]] in statement y");
  expect_refusal("time_steps", "parallel s", "Leave s sequential, and use i instead.", "parallel i");
  expect_refusal("shifted_loops", "fuse i p; parallel i", "Try `fission x.i` first",
                 "fuse i p; fission x.i; parallel i");
  expect_refusal("scale", "grid i; parallel i", "loop i is shared out already",
                 "split i 4; grid i0; parallel i1");
}

TEST(Refusal, OfGrid) {
  expect_refusal("total", "grid i", "iterations i=0 and i=1 both update s in statement s",
                 "rfactor s i; grid s.i");
  expect_refusal("scale", "grid i group=4", "a group needs two loops");
}

TEST(Refusal, OfBind) {
  expect_refusal("scale", "bind i", "only a constant number can be bound to threads", "split i 4; bind i1");
  expect_refusal("scale", "split i 16384; bind i1", "a cluster of blocks has at most 8192 threads",
                 "split i 2048; split i1 32; bind i11");
  expect_refusal("prefix_sum", "split i 4; bind i1", " of x writes x[");
  expect_refusal("transpose", "split i 2; split j 4; bind i1; bind j1",
                 "Bind all the loops of a nest in one step", "split i 2; split j 4; bind i1 j1");
  expect_refusal("row_centring", "split i 2; rfactor top j; split top.j 2; split y.j 4; bind i1 j1",
                 "would number their threads differently",
                 "split i 2; rfactor top j; split top.j 4; split y.j 4; bind i1 j1");
}

TEST(Refusal, OfPrefetch) {
  expect_refusal("blur", "prefetch x at p", "nothing in loop p uses x", "prefetch x at i");
}

TEST(Refusal, OfRing) {
  expect_refusal("scale", "stage x at i; ring x_tile 1", "the depth must be a whole number from 2 to 16");
  expect_refusal("blur", "ring t 2", "t belongs to no loop");
  expect_refusal("dense_layer", "ring c_sum 2", "c_sum is not filled by one assignment in loops of its own");
  expect_refusal("scale", "parallel i; stage x at i; ring x_tile 2", "Stage it at a sequential loop",
                 "split i 4; parallel i0; stage x at i1; ring x_tile 2");
  expect_refusal("scale", "stage x at i as far; stage far at i in y as near; ring near 2",
                 "near is filled from far, which does not exist before its iteration of i.\nInline the "
                 "statement that writes far.",
                 "stage x at i as far; stage far at i in y as near; inline far; ring near 2");
  expect_refusal(
      "time_steps", "stage u at s in t; ring u_tile 2",
      "iteration s=0 of u writes u[1], which iteration s=0 of u_tile reads, so the copy cannot run ahead");
}

}  // namespace
}  // namespace tw
