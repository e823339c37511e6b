"""The tests of a generated suite, as its YAML would read."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from valfw.generation.attributes import AttributeRows
from valfw.generation.quants import quant_columns
from valfw.generation.rows import (
    COUNTS,
    FEW,
    LONG,
    ODD_BANDS,
    OUTER,
    PATHS,
    ROUND_BANDS,
    TAILS,
    THIN,
    Rows,
    distinct,
)
from valfw.generation.space import Measure, Space
from valfw.generation.special_modes import exhaustive_rows, huge_rows
from valfw.generation.start import start_rows
from valfw.model.binding import Binding
from valfw.model.case import Row
from valfw.model.catalog import Capabilities
from valfw.model.signature import Signature
from valfw.names import FLOATS, LAYOUTS, QUANTISED, SMALL_FLOATS, VARIED_FILLS

_FEW_FILLS = ("uniform", "special", "runs", "negative", "large_mean", "limits", "integers")
_INTEGER_FILLS = ("special", "pairs", "magnitudes", "large_mean", "negative", "ties", "limits")
_OTHER_FILLS = [fill for fill in VARIED_FILLS if fill not in _INTEGER_FILLS]
_MOST_LONG_DTYPES = 4
_RACE_SECONDS = 2
_FEW_OUTER = (0, 1, 2, 4, 8, 9, 17, 33, 64, 257)
_EDGES_OF_EVERY_DTYPE = (0, 1, 17, 257)
_PAIRS_OF_SIZES = (1, 1), (1, 67), (67, 1), (33, 65), (64, 32), (131, 133)
_STRIDED = ("offset", "padded", "stepped", "transposed")

Tests = dict[str, dict[str, Any]]


def generate(
    signature: Signature,
    kernels: Mapping[str, Capabilities],
    measure: Measure,
    nightly_seed: int | None,
) -> Tests:
    """`kernels` are by backend. Without a seed there are only precommit tests. Raises BadRow.

    A kernel that takes only some sizes, dtypes or layouts gets a group of its own, made of those.
    """
    particular = {name: k for name, k in kernels.items() if _is_particular(signature, k)}
    tests: Tests = {}
    if not particular or particular.keys() != kernels.keys():
        tests = _Suite(signature, None, measure).tests(nightly_seed, _listed(signature, kernels))
    if particular:
        others = [name for name in kernels if name not in particular]
        tests = {name: {"backends": others, **test} for name, test in tests.items()}
    for name, kernel in particular.items():
        own = _Suite(signature, kernel, measure).tests(
            nightly_seed, _listed(signature, {name: kernel})
        )
        tests[f"For {name}".replace(":", " ")] = {"backends": [name], "tests": own}
    return tests


def _listed(signature: Signature, kernels: Mapping[str, Capabilities]) -> list[str]:
    """The small floats and quantised dtypes that are tried because some kernel asks for them."""
    lead, asked = signature.specs[signature.lead], set[str]()
    for kernel in kernels.values():
        unlisted = ("qu8", "qi8") if "quant" in kernel.opted_in else ()
        asked.update(kernel.dtypes.get(signature.lead, unlisted))
    further = lead.further_dtypes if lead.dtypes else (*SMALL_FLOATS, *QUANTISED)
    return [dtype for dtype in further if dtype in asked]


def _is_particular(signature: Signature, kernel: Capabilities) -> bool:
    if kernel.where or _takes_only_channels_last(signature, kernel):
        return True
    if signature.builtin:
        return False
    usual = signature.specs[signature.lead].dtypes or FLOATS
    has_unusual = any(dtype not in usual for dtype in kernel.dtypes.get(signature.lead, ()))
    others = [name for name in signature.inputs if name != signature.lead]
    return has_unusual or any(name in kernel.dtypes for name in others)


def _takes_only_channels_last(signature: Signature, kernel: Capabilities) -> bool:
    return signature.has_layouts and "NCHW" not in kernel.layouts


def _test(
    rows: Iterable[Row | None], vary: Sequence[str] = (), **columns: Sequence[str]
) -> dict[str, Any]:
    """Each row is combined with each value of the `columns`."""
    table = distinct({c: v for c, v in row.items() if c not in columns} for row in rows if row)
    if not table:
        return {}
    dataset: dict[str, Any] = {"table": table}
    if columns:
        dataset = {"combine": [dataset, {name: list(values) for name, values in columns.items()}]}
    if vary:
        return {"retype": True, "vary": list(vary), "dataset": dataset}
    return {"retype": True, "dataset": dataset}


class _Suite:
    def __init__(self, signature: Signature, kernel: Capabilities | None, measure: Measure) -> None:
        self._signature, self._declared = signature, kernel.dtypes if kernel else {}
        space = Space(signature, kernel.where if kernel else (), measure)
        lead = signature.specs[signature.lead].dtypes
        declared = self._declared.get(signature.lead, lead or FLOATS)
        dtypes = [dtype for dtype in declared if signature.specs[signature.lead].admits(dtype)]
        first, *others = sorted(dtypes or lead, key=lambda dtype: dtype != "f32")
        # A row without a dtype is run in each kernel's own, by `retype`.
        usual = self._typed(first) if kernel else {}
        layout = (
            {"layout": "NHWC"} if kernel and _takes_only_channels_last(signature, kernel) else {}
        )
        self._rows = Rows(space, [row | layout for row in start_rows(space, usual)])
        self._attributes = AttributeRows(self._rows)
        self._other_dtypes = [*map(self._typed, others), *self._mixed(usual)]
        self._deals = kernel is None or len(others) > 2

    def _typed(self, dtype: str) -> Row:
        """The columns for one dtype of the lead, with the other inputs as the kernel takes them."""
        binding = Binding(self._signature, {"dtype": dtype})
        declared = {n: d for n, d in self._declared.items() if n in self._signature.inputs}
        others = {f"{n}.dtype": d[0] for n, d in declared.items() if binding.dtype(n) not in d}
        return {"dtype": dtype} | others

    def _mixed(self, usual: Row) -> list[Row]:
        """Each further dtype of the other tensors, such as i64 indices."""
        signature, binding = self._signature, Binding(self._signature, usual)
        found = []
        for name in signature.tensors:
            now = binding.dtype(name) if name in signature.inputs else binding.output_dtype(name)
            if (
                name != signature.lead
                and signature.specs[name].dtype_like not in signature.attributes
            ):
                dtypes = self._declared.get(name, signature.specs[name].dtypes)
                found += [usual | {f"{name}.dtype": dtype} for dtype in dtypes if dtype != now]
        return found

    def _retyped(self, rows: Iterable[Row | None], dealt: bool = False) -> list[Row]:
        """The rows in each other dtype that is valid for them.

        If they are `dealt` out, each goes to one dtype of floats and one of integers, in turn.
        `retype` still gives them all to a kernel that has few dtypes, and nightly to the others.
        """
        floats = [d for d in self._other_dtypes if d.get("dtype", "f32") in FLOATS]
        integers = [d for d in self._other_dtypes if d not in floats]
        found = []
        for i, row in enumerate(distinct(rows)):
            untyped = {c: value for c, value in row.items() if not c.endswith("dtype")}
            in_turn = [kind[i % len(kind)] for kind in (floats, integers) if kind]
            chosen = in_turn if dealt and self._deals else self._other_dtypes
            found += [untyped | dtypes for dtypes in chosen]
        return [row for row in found if self._rows.space.broken(row) == [] and self._takes(row)]

    def _takes(self, row: Row) -> bool:
        """One small row shows whether the reference takes these dtypes."""
        dtypes = {column: value for column, value in row.items() if column.endswith("dtype")}
        return self._rows.space.affordable(self._rows.plain | dtypes)

    def tests(self, nightly_seed: int | None, listed_dtypes: Sequence[str]) -> Tests:
        rows, plain, attributes = self._rows, self._rows.plain, self._attributes
        in_place = ["inplace"] if self._signature.outputs else []
        value_row = rows.shaped(rows.deep, 3, 5, 67) if rows.deep is not plain else None
        value_row = value_row or rows.shaped(plain, 15, 67) or plain
        retyped = self._retyped([value_row])
        integers = self._many_integers(retyped)
        tails = rows.along(plain, rows.axes(plain)[:1], FEW)
        thin = rows.thin(plain)
        outermost = rows.along(rows.matrix(), rows.axes(rows.matrix())[-1:], [THIN])
        tests = {
            "Tails": _test([*tails, *thin[:1]], in_place),
            "Sizes": _test(row for row in self._sizes() if row not in [*tails, *thin[:1]]),
            "Dtypes": _test(self._dtypes()),
            "Bands": _test(self._bands(ODD_BANDS[2:6])),
            "Broadcast": _test(self._broadcasts(), in_place),
            "Strides": _test(self._strided(), ["memory", *in_place]),
            "MiddleStrides": _test(attributes.long_middles(), memory=["reversed", "stepped"]),
            "ThinStrides": _test([*thin[:1], *outermost], memory=["stepped"]),
            "Values": _test([value_row, *self._value_paths()], ["memory", "fill", *in_place]),
            "DtypeValues": _test((r for r in retyped if r not in integers), fill=VARIED_FILLS),
            "IntegerValues": _test(integers, fill=_INTEGER_FILLS),
            "DtypeStrides": _test(self._retyped([rows.deep]), memory=_STRIDED),
            **self._long(),
            "LateIndices": _test(self._late_indices(), fill=["normal"]),
            "EveryValue": _test(self._every_value()),
            "AttributeSizes": _test(attributes.sizes),
            "AttributeBroadcast": _test(attributes.broadcasts(), fill=["ties"]),
            "AttributeDtypes": _test(self._retyped(attributes.ordinary)),
            "AttributeValues": _test(
                attributes.for_values, fill=VARIED_FILLS if attributes.few else _FEW_FILLS
            ),
            **(self._channels_last(value_row) if self._signature.has_layouts else {}),
            **self._in_listed(listed_dtypes, value_row, in_place),
            **({} if nightly_seed is None else self._nightly(nightly_seed, integers, in_place)),
        }
        return {name: test for name, test in tests.items() if "dataset" in test}

    def _in_listed(self, dtypes: Sequence[str], value_row: Row, in_place: list[str]) -> Tests:
        """Code for these dtypes shares little with that for floats, so it gets all kinds of row."""
        rows, attributes = self._rows, self._attributes
        layouts = {"layout": LAYOUTS} if self._signature.has_layouts else {}

        def typed(some: Iterable[Row | None]) -> list[Row]:
            found = (row | self._typed(dtype) for row in distinct(some) for dtype in dtypes)
            return [row for row in found if rows.space.broken(row) == []]

        if not dtypes:
            return {}
        quantised = [row for row in typed([value_row, rows.wide()]) if row["dtype"] in QUANTISED]
        quants = [row | quant for row in quantised for quant in quant_columns(rows.space.bind(row))]
        long = rows.shaped(rows.plain, 3, LONG)
        return {
            "NarrowSizes": _test(typed([*self._essential(), *self._broadcasts()]), **layouts),
            "NarrowAttributes": _test(typed(attributes.ordinary), **layouts),
            "NarrowStrides": _test(typed([rows.deep]), ["memory", *in_place]),
            "NarrowValues": _test(typed([value_row, long]), fill=(*VARIED_FILLS, "exhaustive")),
            "Quantisation": _test(quants, fill=("uniform", "limits", "exhaustive"), **layouts),
        }

    def _nightly(self, seed: int, integers: list[Row], in_place: list[str]) -> Tests:
        rows = self._rows
        large = rows.shaped(rows.deep, 1, 2051, 2053) or rows.shaped(rows.plain, 2051, 2053)
        long = rows.along(rows.plain, rows.axes(rows.plain), [393216])
        innermost = rows.axes(rows.matrix())[:1]
        bands = self._attributes.along_each_axis((ODD_BANDS[2], ODD_BANDS[4], ROUND_BANDS[5]))
        two_long = rows.two_at_once(rows.matrix(), ((259, 1031), (1031, 259), (512, 768)))
        drawn = distinct(rows.drawn(seed, 12))
        retyped = self._retyped(drawn)[:: len(self._other_dtypes) + 1]
        layouts = {"layout": LAYOUTS} if self._signature.has_layouts else {}
        tests = {
            "AllDtypes": _test(self._retyped(self._essential())),
            "OtherIntegerValues": _test(integers, fill=_OTHER_FILLS),
            "AttributeStrides": _test(self._attributes.ordinary, ["memory", *in_place]),
            "AllBands": _test(self._bands((*ODD_BANDS[:2], *ODD_BANDS[6:], *ROUND_BANDS))),
            "AttributeBands": _test([*bands, *self._retyped(bands, dealt=True)]),
            "BandStrides": _test(rows.along(rows.matrix(), innermost, ODD_BANDS), ["memory"]),
            "TiledStrides": _test(self._attributes.tiled(), ["memory"]),
            "Counts": _test(self._attributes.along_each_axis(COUNTS), fill=("ones", "integers")),
            "TwoLong": _test([*two_long, *self._retyped(two_long, dealt=True)]),
            "Large": _test([large, *self._retyped([large])[:1], *long], **layouts),
            "Random": _test([*drawn, *retyped], ["memory", "fill", *in_place], **layouts),
        }
        races = _test([rows.shaped(rows.matrix(), 1031, 1024) or rows.wide()])
        tests["Races"] = {"repeat_for": _RACE_SECONDS, **races}
        return {name: {"mode": "nightly", **test} for name, test in tests.items()} | {
            "Huge": {"mode": "huge", **_test(huge_rows(rows, self._other_dtypes))},
            "EveryFloat": {"mode": "exhaustive", **_test(exhaustive_rows(rows))},
        }

    def _many_integers(self, retyped: list[Row]) -> list[Row]:
        """The rows of integer dtypes, if they are so many that some fills wait for nightly."""
        integers = [row for row in retyped if row.get("dtype", "f32") not in FLOATS]
        return integers if len(integers) > 2 else []

    def _channels_last(self, value_row: Row) -> Tests:
        """NHWC has code of its own, whose vectors run along the channels."""
        rows, deep = self._rows, self._rows.deep
        channels = rows.axes(deep)[2:3]
        sizes = [*rows.starts, *rows.along(deep, channels, TAILS), *rows.thin(deep)]
        sizes += rows.along(deep, rows.axes(deep), PATHS)
        for setting in rows.settings:
            if changed := rows.with_settings([setting]):
                sizes += [changed, *rows.along(changed, channels, (1, 8, 67), [setting.column])]
        few = [deep, *rows.along(deep, channels, (1, 16, 67))]
        sizes += self._retyped(few, dealt=True)
        values = [value_row, *self._retyped([deep])[:4]]
        return {
            "ChannelsLastSizes": _test(sizes, layout=["NHWC"]),
            "ChannelsLastStrides": _test(few, ["memory"], layout=["NHWC"]),
            "ChannelsLastValues": _test(values, layout=["NHWC"], fill=_FEW_FILLS),
        }

    def _sizes(self) -> list[Row | None]:
        rows, plain = self._rows, self._rows.plain
        # A grid that is sized to fill a GPU, four elements a thread, covers about a million.
        lengths = (521, 515) if len(rows.axes(plain)) > 1 else (1_100_009,)
        medium, few_axes = rows.shaped(plain, *lengths), len(rows.axes(plain)) <= 3
        return [
            plain,
            *rows.along(plain, rows.axes(plain)[:1], TAILS),
            *rows.each_axis(plain, TAILS if few_axes else FEW, OUTER if few_axes else _FEW_OUTER),
            *rows.ranks(),
            *rows.uniform(plain, (1, 4, 6, 16, 17, 32, 64)),
            *rows.two_at_once(plain, _PAIRS_OF_SIZES),
            *rows.thin(plain),
            *rows.along(rows.deep, rows.deeper_axes(), [THIN]),
            *rows.wide_and_long(),
            *rows.along(plain, rows.axes_of_others(plain), [LONG]),
            medium,
        ]

    def _bands(self, lengths: Sequence[int]) -> list[Row]:
        """In each dtype of floats, and in one of integers in turn."""
        rows = self._rows
        usual = rows.along(rows.plain, rows.inner_axes(rows.plain), lengths)
        floats = [row for row in self._retyped(usual) if row.get("dtype") in FLOATS]
        return [*usual, *floats, *self._retyped(usual, dealt=True)]

    def _dtypes(self) -> list[Row]:
        rows, plain = self._rows, self._rows.plain
        edges = rows.along(plain, rows.axes(plain)[:1], _EDGES_OF_EVERY_DTYPE)
        return [*self._retyped([plain, *edges]), *self._retyped(self._essential(), dealt=True)]

    def _essential(self) -> list[Row | None]:
        rows, plain = self._rows, self._rows.plain
        few_axes = len(rows.axes(plain)) <= 2
        thin = rows.thin(plain)[:1]
        inner, outer = (FEW, (0, 1, 257)) if few_axes else (PATHS, (0, 1, 33))
        return [*rows.starts, *rows.each_axis(plain, inner, outer), *thin]

    def _broadcasts(self) -> list[Row]:
        """In a square, a row and a column have the same size."""
        rows, matrix = self._rows, self._rows.matrix()
        long = rows.shaped(matrix, 3, 1031)
        return rows.broadcasts(rows.deep, matrix, *rows.uniform(matrix, [6]), long)

    def _strided(self) -> list[Row]:
        """A stride shows only on an axis longer than 1, which a tensor of scales seldom has."""
        space = self._rows.space

        def long_axes(row: Row, name: str) -> int:
            return sum(n > 1 for n in space.bind(row).shapes.get(name, ()))

        chosen = distinct([*self._awkward(), *self._attributes.ordinary])
        others = [*filter(None, self._attributes.sizes)]
        for name in self._signature.inputs:
            most = max(long_axes(row, name) for row in chosen)
            if better := [row for row in others if most < min(long_axes(row, name), 2)]:
                chosen.append(min(better, key=space.elements))
        return chosen

    def _awkward(self) -> list[Row | None]:
        """Few, and cheap enough to cross with every memory form."""
        rows, matrix = self._rows, self._rows.matrix()
        return [
            *rows.starts[:4],
            *rows.along(matrix, rows.axes(matrix)[:3], (0, 1)),
            *rows.along(rows.deep, rows.axes(rows.deep)[1:2], (35,)),
            *rows.uniform(matrix, (1, 6)),
            rows.wide(),
            rows.shaped(matrix, 4, 64),
            rows.shaped(matrix, 5, 1031),
            *rows.broadcasts(matrix),
            *rows.broadcasts(rows.deep)[:4],
        ]

    def _value_paths(self) -> list[Row | None]:
        """Short rows, whose bounds are tight, and enough of them for each special value."""
        rows = self._rows
        if self._signature.elementwise:
            return [rows.shaped(rows.deep, 1, 32, 8), rows.shaped(rows.plain, 7)]
        return [rows.shaped(rows.plain, 32, 8)]

    def _long(self) -> Tests:
        """Long enough for a narrow accumulator or one lost term to show, and for several tiles."""
        rows, plain = self._rows, self._rows.plain
        if self._signature.elementwise:
            return {"LongRows": _test([rows.shaped(plain, LONG)], fill=VARIED_FILLS)}
        others = [rows.shaped(plain, 5, LONG), *rows.along(plain, rows.axes(plain)[1:3], (300,))]
        others += self._retyped([rows.shaped(plain, 6, 1031)])[:_MOST_LONG_DTYPES]
        return {
            "LongRows": _test([rows.shaped(plain, 9, 1024)], fill=VARIED_FILLS),
            "OtherLongRows": _test(others, fill=_FEW_FILLS),
        }

    def _late_indices(self) -> list[Row]:
        """Where floats give indices, most of these need more than 16 bits."""
        rows, signature = self._rows, self._signature
        dtypes = rows.space.bind(rows.plain).known_dtypes
        # Where only the reference tells the dtype, it may be one of indices.
        all_floats = all(dtypes.get(name) in FLOATS for name in signature.outputs)
        if signature.elementwise or all_floats or len(signature.inputs) > 1:
            return []
        return distinct([rows.shaped(rows.matrix(), 3, 3 * THIN)])

    def _every_value(self) -> list[Row]:
        """Dense enough to land between two thresholds that lie close together."""
        row = self._rows.shaped(self._rows.plain, THIN - 1)
        if row is None or not self._signature.elementwise:
            return []
        return [typed | {"fill": "exhaustive"} for typed in [row, *self._retyped([row])]]
