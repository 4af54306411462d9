"""The steps, as methods. python/write_steps.py writes this file from the compiler's table."""

from typing import TYPE_CHECKING, Literal

from tilewright._step_words import Names, TakesSteps, flag, phrase

if TYPE_CHECKING:
    from tilewright._kernel import Variant


class Steps(TakesSteps):
    """Each method returns a new variant with one more step, or raises `Refusal`."""

    def split(self, loop: str, *sizes: int, lead: int | None = None, names: Names | None = None) -> "Variant":
        """Cut a loop into tiles of the given sizes, largest first.

        split LOOP SIZE... [lead=N] [-> NAME...]
        """
        return self._step("split", loop, sizes, phrase("->", names), lead=lead)

    def reorder(self, *loops: str) -> "Variant":
        """Nest the loops in this order, outermost first.

        reorder LOOP LOOP...
        """
        return self._step("reorder", loops)

    def fuse(self, loop: str, other: str | None = None) -> "Variant":
        """Merge loops that follow one another into one.

        fuse LOOP [LOOP]
        """
        return self._step("fuse", loop, other)

    def collapse(self, *loops: str, name: str | None = None) -> "Variant":
        """Number the iterations of nested loops in one loop.

        collapse LOOP LOOP... [-> NAME]
        """
        return self._step("collapse", loops, phrase("->", name))

    def fission(self, loop: str, *, after: str | None = None) -> "Variant":
        """Give each statement in a loop, or each side of a cut, its own loop.

        fission LOOP [after STATEMENT]
        """
        return self._step("fission", loop, phrase("after", after))

    def skew(self, loop: str, by: str, factor: int | None = None) -> "Variant":
        """Shift a loop by a multiple of one around it, to make wavefronts.

        skew LOOP by LOOP [FACTOR]
        """
        return self._step("skew", loop, phrase("by", by), factor)

    def reverse(self, loop: str) -> "Variant":
        """Run a loop's iterations from the last to the first.

        reverse LOOP
        """
        return self._step("reverse", loop)

    def rename(self, loop: str, name: str) -> "Variant":
        """Give a loop another name.

        rename LOOP NAME
        """
        return self._step("rename", loop, name)

    def fix(self, size: str, value: int) -> "Variant":
        """Build a size in.

        fix SIZE VALUE
        """
        return self._step("fix", size, value)

    def layout(self, arrays: Names, layout: str) -> "Variant":
        """Say how the caller stores these arguments.

        layout ARRAY... row_major|column_major|order[AXIS,...]|strides[STRIDE,...]
        """
        return self._step("layout", arrays, layout)

    def compute_at(self, statements: Names, loop: str) -> "Variant":
        """Compute in each iteration just the part of a temporary that it reads.

        compute_at STATEMENT... LOOP
        """
        return self._step("compute_at", statements, loop)

    def sink(self, statement: str, into: str) -> "Variant":
        """Run a statement as soon as the loop has finished the elements that it reads.

        sink STATEMENT into LOOP
        """
        return self._step("sink", statement, phrase("into", into))

    def inline(self, statement: str) -> "Variant":
        """Replace a temporary by its definition.

        inline STATEMENT
        """
        return self._step("inline", statement)

    def extract(self, statement: str, over: Names, *, name: str | None = None) -> "Variant":
        """Compute beforehand the part of a value that needs only these loops.

        extract STATEMENT over LOOP... [as NAME]
        """
        return self._step("extract", statement, phrase("over", over), phrase("as", name))

    def reuse(self, statement: str, within: str, *, name: str | None = None) -> "Variant":
        """Keep for a later pass what an earlier one has worked out.

        reuse STATEMENT in STATEMENT [as NAME]
        """
        return self._step("reuse", statement, phrase("in", within), phrase("as", name))

    def stage(
        self,
        array: str,
        at: str,
        *,
        within: str | None = None,
        name: str | None = None,
        memory: Literal["register", "shared", "heap"] | None = None,
        f32: bool = False,
        pad: int | None = None,
        swizzle: int | None = None,
    ) -> "Variant":
        """Work on a copy of the elements that one iteration uses.

        stage ARRAY at LOOP [in STATEMENT] [as NAME[LOOP,...]] [register|shared|heap] [f32] [pad=N]
        [swizzle=N]
        """
        return self._step(
            "stage",
            array,
            phrase("at", at),
            phrase("in", within),
            phrase("as", name),
            memory,
            flag("f32", f32),
            pad=pad,
            swizzle=swizzle,
        )

    def precompute(
        self,
        rule: str,
        at: str,
        *,
        name: str | None = None,
        memory: Literal["register", "shared", "heap"] | None = None,
    ) -> "Variant":
        """Evaluate a rule once for each of the arguments that one iteration gives it.

        precompute RULE at LOOP [as NAME] [register|shared|heap]
        """
        return self._step("precompute", rule, phrase("at", at), phrase("as", name), memory)

    def collect(self, statement: str, over: str, *, name: str | None = None) -> "Variant":
        """Sum an update's terms by themselves, from this loop inward, and update the element once.

        collect STATEMENT over LOOP [as NAME]
        """
        return self._step("collect", statement, phrase("over", over), phrase("as", name))

    def privatize(
        self,
        statement: str,
        at: str,
        *,
        name: str | None = None,
        memory: Literal["register", "shared", "heap"] | None = None,
    ) -> "Variant":
        """Gather each iteration's updates in a copy of the array, and pass each element on once.

        privatize STATEMENT at LOOP [as NAME] [register|shared|heap]
        """
        return self._step("privatize", statement, phrase("at", at), phrase("as", name), memory)

    def rfactor(
        self,
        statement: str,
        loop: str,
        *,
        name: str | None = None,
        memory: Literal["register", "shared", "heap"] | None = None,
        pad: int | None = None,
    ) -> "Variant":
        """Keep a partial result for each iteration of a reduced loop, and merge them afterwards.

        rfactor STATEMENT LOOP [as NAME[LOOP,...]] [register|shared|heap] [pad=N]
        """
        return self._step("rfactor", statement, loop, phrase("as", name), memory, pad=pad)

    def factor(self, statement: str, *, name: str | None = None) -> "Variant":
        """Move the factors and divisors that no reduced loop changes out of a sum.

        factor STATEMENT [as NAME]
        """
        return self._step("factor", statement, phrase("as", name))

    def hoist(self, statement: str) -> "Variant":
        """Move a reduction out of the loops that its value does not depend on.

        hoist STATEMENT
        """
        return self._step("hoist", statement)

    def online(
        self,
        statement: str,
        size: int,
        *,
        optimistic: bool = False,
        slack: int | None = None,
        pieces: int | None = None,
    ) -> "Variant":
        """Take a maximum and the sums of exp(score - maximum) in one pass over tiles.

        online STATEMENT SIZE [optimistic] [slack=N] [pieces=N]
        """
        return self._step(
            "online", statement, size, flag("optimistic", optimistic), slack=slack, pieces=pieces
        )

    def trim(self, loop: str, *, finite: bool = False) -> "Variant":
        """Skip the tiles that a mask kills, and mask only those that cross an edge.

        trim LOOP [finite]
        """
        return self._step("trim", loop, flag("finite", finite))

    def fold_scale(self, statement: str) -> "Variant":
        """Apply the scale of the scores inside their exponential, by one multiply-add.

        fold_scale STATEMENT
        """
        return self._step("fold_scale", statement)

    def transpose(self, *temporaries: str) -> "Variant":
        """Swap the last two axes of a temporary.

        transpose TEMPORARY...
        """
        return self._step("transpose", temporaries)

    def storage(
        self,
        temporary: str,
        memory: Literal["register", "shared", "heap"],
        *,
        pad: int | None = None,
        swizzle: int | None = None,
    ) -> "Variant":
        """Choose where a temporary lives.

        storage TEMPORARY register|shared|heap [pad=N] [swizzle=N]
        """
        return self._step("storage", temporary, memory, pad=pad, swizzle=swizzle)

    def unroll(self, loop: str, factor: int | None = None) -> "Variant":
        """Unroll a loop, wholly or by a factor.

        unroll LOOP [FACTOR]
        """
        return self._step("unroll", loop, factor)

    def vectorize(self, loop: str, lanes: int | None = None) -> "Variant":
        """Run neighbouring iterations in the lanes of a vector.

        vectorize LOOP [LANES]
        """
        return self._step("vectorize", loop, lanes)

    def parallel(self, *loops: str, dynamic: bool = False) -> "Variant":
        """Share the iterations among threads.

        parallel LOOP... [dynamic]
        """
        return self._step("parallel", loops, flag("dynamic", dynamic))

    def grid(
        self, *loops: str, group: int | None = None, persistent: bool = False, descending: bool = False
    ) -> "Variant":
        """Give each iteration a GPU block.

        grid LOOP... [group=N] [persistent] [descending]
        """
        return self._step(
            "grid", loops, flag("persistent", persistent), flag("descending", descending), group=group
        )

    def bind(self, *loops: str) -> "Variant":
        """Give each iteration a thread of the block; the last loop varies fastest.

        bind LOOP...
        """
        return self._step("bind", loops)

    def atomic(self, statement: str) -> "Variant":
        """Let threads make an update to the same element at the same time.

        atomic STATEMENT
        """
        return self._step("atomic", statement)

    def stream(self, *statements: str) -> "Variant":
        """Store past the caches.

        stream STATEMENT...
        """
        return self._step("stream", statements)

    def prefetch(self, array: str, at: str, *, distance: int | None = None) -> "Variant":
        """Ask the cache for the elements of this or a later iteration.

        prefetch ARRAY at LOOP [distance=N]
        """
        return self._step("prefetch", array, phrase("at", at), distance=distance)

    def ring(self, temporaries: Names, depth: int) -> "Variant":
        """Fill a staged copy DEPTH - 1 iterations before it is used.

        ring TEMPORARY... DEPTH
        """
        return self._step("ring", temporaries, depth)

    def speculate(self, statement: str) -> "Variant":
        """Compute a temporary even where its conditions fail.

        speculate STATEMENT
        """
        return self._step("speculate", statement)

    def narrow(self, temporary: str, type: Literal["f16", "bf16"]) -> "Variant":
        """Round an operand to the 16-bit type of its fellow.

        narrow TEMPORARY f16|bf16
        """
        return self._step("narrow", temporary, type)

    def split_operands(self, statement: str) -> "Variant":
        """Take an f32 product as three products of scaled f16 parts.

        split_operands STATEMENT
        """
        return self._step("split_operands", statement)

    def tensorize(
        self, statement: str, atom: str, *, row_warps: int | None = None, column_warps: int | None = None
    ) -> "Variant":
        """Run a product's three innermost loops on tensor cores.

        tensorize STATEMENT ATOM [row_warps=N] [column_warps=N]
        """
        return self._step("tensorize", statement, atom, row_warps=row_warps, column_warps=column_warps)

    def tma(self, *temporaries: str) -> "Variant":
        """Let the tensor memory accelerator fill or empty a staged copy.

        tma TEMPORARY...
        """
        return self._step("tma", temporaries)

    def role(self, kind: Literal["load"], *temporaries: str, registers: int | None = None) -> "Variant":
        """Leave the filling of staged copies to warps that do nothing else.

        role load TEMPORARY... [registers=N]
        """
        return self._step("role", kind, temporaries, registers=registers)

    def cluster(self, *loops: str) -> "Variant":
        """Run these innermost loops of a grid together, sharing their common loads.

        cluster LOOP...
        """
        return self._step("cluster", loops)

    def lag(self, statement: str, after: str) -> "Variant":
        """Run a loop's last statement one iteration late.

        lag STATEMENT after STATEMENT
        """
        return self._step("lag", statement, phrase("after", after))

    def turns(self, *statements: str) -> "Variant":
        """Let the warp groups start these products one after another.

        turns STATEMENT...
        """
        return self._step("turns", statements)
