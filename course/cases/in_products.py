"""Bugs in running a model: products, casts and sums."""

from course.cases.case import MADE_UP, REPORTED, Case, Field, few_numbers, small_matrix, whole
from course.catalog import Link
from course.tpu_results import TWO_BY_TWO
from numerics.experiments import reproductions

_BLOCK, _TERMS = "7.9, 1, 0.5, 0.3", "256, 1, 2^-16, 2^-16"

CASES = (
    Case(
        key="tpu",
        title="Wrong 2 × 2",
        report="jax-ml/jax#9973",
        symptom="Two 2 × 2 matrices of FP32 numbers are multiplied on a TPU. The answer differs "
        "from NumPy's in the third or fourth digit, where FP32 should be good for seven.",
        cause="The inputs are rounded to 16 bits",
        why="By default a TPU rounds both inputs to BF16, which keeps two or three digits, and "
        "multiplies once. The result is FP32 and prints eight digits, so nothing warns you.",
        wrong_guesses={
            "The terms are added in another order": "Order can move an FP32 sum in its seventh "
            "digit, not its third. And two terms have only one order.",
            "The result is stored in 16 bits": "Close, but 0.17405128 is not a BF16 or an FP16 "
            "number. The result has all of FP32's bits.",
        },
        fix='Ask for `precision="highest"`, which makes six passes over pieces of the inputs.',
        fields=(
            Field("a", "Matrix A", str(list(map(list, TWO_BY_TWO.a))), small_matrix),
            Field("b", "Matrix B", str(list(map(list, TWO_BY_TWO.b))), small_matrix),
        ),
        numbers_from=REPORTED,
        arithmetic=reproductions.tpu_product,
        lesson=Link(
            "split_multiply", {"left": 0.3744, "right": 0.3946, "multiplier": "BF16", "passes": 1}
        ),
    ),
    Case(
        key="tf32",
        title="Times one",
        report="pytorch/pytorch#53635",
        symptom="On an RTX 3090, an FP32 matrix product multiplies 1024.5 by one and returns 1025. "
        "FP32 holds 1024.5 exactly.",
        cause="The GPU quietly uses TF32",
        why="TF32 has 10 mantissa bits, so from 1024 up it holds only whole numbers. 1024.5 is a "
        "tie, and this conversion sends ties away from zero. PyTorch has had TF32 matmuls off by "
        "default since version 1.12, but much code turns them on.",
        wrong_guesses={
            "Printing rounds the number": "A good thing to rule out, but the stored value really "
            "is 1025. Subtract the input and 0.5 is left.",
            "The GPU quietly uses BF16": "The right kind of cause. But BF16's steps are 8 wide "
            "there, so it would give 1024.",
        },
        fix='Turn TF32 off: `torch.set_float32_matmul_precision("highest")`. That undoes it '
        "whether `allow_tf32` or the newer `fp32_precision` turned it on.",
        fields=(Field("a", "A", "1024.5"), Field("b", "B", "1")),
        numbers_from=REPORTED,
        arithmetic=reproductions.times_one,
        lesson=Link("split_multiply", {"split_tab": "Run it live"}),
    ),
    Case(
        key="rope",
        title="Long contexts",
        report="huggingface/transformers#29285",
        symptom="A language model running in BF16 is fine on short texts and gets worse on long "
        "ones, well inside the length that it was trained for.",
        cause="Neighbouring positions become one number",
        why="The position of each token passes through BF16 on its way into the rotary embedding. "
        "BF16 holds every whole number only up to 256. After that, more and more tokens share one "
        "position.",
        wrong_guesses={
            "Large positions overflow": "BF16 reaches 3 × 10³⁸. Range is the one thing it has "
            "plenty of.",
            "Small attention weights underflow": "BF16 goes down to about 10⁻³⁸, as FP32 does, so "
            "it would lose no weight that matters.",
        },
        fix="Compute positions and their angles in FP32, even when the model is in BF16.",
        fields=(
            Field("length", "Context length", "8192", whole(1, 131_072)),
            Field("position", "Look at position", "257", whole(0, 131_072)),
        ),
        numbers_from=MADE_UP,
        arithmetic=reproductions.positions,
        lesson=Link("rounding", {"round_format": "BF16", "number": 257}),
    ),
    Case(
        key="fp8",
        title="NaN from a cast",
        report="jax-ml/ml_dtypes#260",
        symptom="Casting to the FP8 format E4M3 turns 464 into 448, and 465 into NaN. Nothing was "
        "divided, and nothing was infinite.",
        cause="It overflowed, and has no infinity",
        why="E4M3 ends at 448. The next code would be 480, but it is spent on NaN. Up to the "
        "halfway point, 464, a value rounds down. Beyond it the cast overflows, and NaN is the "
        "only way that this format can say so.",
        wrong_guesses={
            "Odd numbers have no FP8 code": "Most numbers have no code. They round to a neighbour, "
            "as 464 did.",
            "The cast reads stray memory": "It gives NaN every time, on every machine. It is the "
            "format's rule.",
        },
        fix="Saturate: clip to ±448 before the cast. Some libraries do it for you.",
        fields=(Field("values", "Values", "464, 465", few_numbers),),
        numbers_from=REPORTED,
        arithmetic=reproductions.cast_to_fp8,
        lesson=Link("rounding", {"rounding_tab": "Overflow", "large": 465}),
    ),
    Case(
        key="mxfp4",
        title="Clipped block",
        report="ROCm/aiter#3212",
        symptom="After quantising to MXFP4, the largest value of a block sometimes comes back "
        "almost a quarter too small, although the block's scale was chosen from that very value.",
        cause="The scale is rounded down",
        why="An MX scale is a power of two, and the standard rule takes only the exponent of the "
        "largest value. That leaves the value between 4 and 8, but E2M1 stops at 6.",
        wrong_guesses={
            "Four bits are just that coarse": "They are coarse, but with the next scale up, 7.9 "
            "would come back as 8.",
            "The scale itself overflows": "An E8M0 scale reaches 2¹²⁷, and this one is 1.",
        },
        fix="Round the scale up (the `rceil` rule). It is a trade: nothing is clipped, but each "
        "step is twice as wide, so more small values become zero.",
        fields=(Field("values", "The block", _BLOCK, few_numbers),),
        numbers_from=MADE_UP,
        arithmetic=reproductions.clipped_block,
        lesson=Link("mx_blocks", {"block": _BLOCK}),
    ),
    Case(
        key="batch",
        title="Batch size",
        report="vllm-project/vllm#48271",
        symptom="The same request, with the same weights and no randomness, gives one answer alone "
        "and another when it shares a batch with others.",
        cause="The terms are added in another order",
        why="The batch size decides how a kernel divides up a sum, and each order rounds "
        "differently. The two FP32 sums differ only in their last bit. But they fall either side "
        "of a BF16 rounding point, which makes the gap 65,536 times as wide.",
        wrong_guesses={
            "Requests leak into each other": "It looks that way, but the other requests' values "
            "make no difference. Only their number does.",
            "The larger batch overflows": "Nothing here is near a limit, and overflow would give "
            "infinity, not a slightly different answer.",
        },
        fix="Use a kernel that adds in one fixed order, whatever the batch size.",
        fields=(Field("terms", "Terms of the sum", _TERMS, few_numbers),),
        numbers_from=MADE_UP,
        arithmetic=reproductions.batch_order,
        lesson=Link(
            "tensor_cores", {"core_tab": "Order", "order_format": "FP32", "sum_of": _TERMS}
        ),
    ),
    Case(
        key="mask",
        title="Masked row",
        report="huggingface/transformers#17306",
        symptom="In FP16, attention gives NaN for some padded inputs. The mask was carefully set "
        "to the most negative finite number, so as to keep infinity out.",
        cause="Score plus mask overflows",
        why="The mask is added to the scores, and −65504 − 16 rounds to −∞ in FP16. If that "
        "happens across a whole row, softmax subtracts the largest value, and −∞ − (−∞) is NaN.",
        wrong_guesses={
            "The exponential overflows": "Softmax subtracts the row's largest value first, so it "
            "never takes the exponential of anything above 0.",
            "Every exponential underflows": "That would give 0/0, but softmax subtracts the row's "
            "largest value first. With finite scores, one exponential is always 1.",
        },
        fix="Move to FP32 before adding the mask, and take the softmax there.",
        fields=(
            Field("scores", "One row of scores", "-16, -17, -18", few_numbers),
            Field("mask", "Mask", "-65504"),
        ),
        numbers_from="The mask and the −16 are the report's. We added two more scores.",
        arithmetic=reproductions.masked_softmax,
        lesson=Link("bit_layouts", {"format": "FP16", "value": -65504}),
    ),
    Case(
        key="sum",
        title="Stuck at 256",
        report="jax-ml/ml_dtypes#63",
        symptom="The sum of a long BF16 array comes out as 256. Make the array longer, and it is "
        "still 256.",
        cause="Each new term is rounded away",
        why="The running total is kept in BF16 too. From 256 up its steps are 2 wide, so 256 + 1 "
        "is a tie, and it rounds to the even neighbour: 256 again.",
        wrong_guesses={
            "An 8-bit counter runs out": "256 does suggest a byte. But a counter would wrap to 0, "
            "and with terms of 0.5 the sum sticks at 128.",
            "The total hits BF16's largest value": "BF16 reaches 3 × 10³⁸.",
        },
        fix="Keep the total in a wide accumulator: `x.sum(dtype=np.float32)`.",
        fields=(
            Field("term", "Each term", "1"),
            Field("count", "Number of terms", "10000", whole(1, 100_000)),
        ),
        numbers_from=MADE_UP,
        arithmetic=reproductions.stuck_sum,
        lesson=Link("tensor_cores", {"core_tab": "Plain sums"}),
    ),
)
