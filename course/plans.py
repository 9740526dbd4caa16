"""The lecture and the lab. Tests open every link, and check the figures that the notes quote."""

from course.catalog import Link
from course.plan import Plan, Step
from course.training_stories import UPDATES_VANISH


def _at(page: str, **settings: str | int | float | bool) -> Link:
    return Link(page, settings)


_WORKSHEETS = _at("classroom", classroom_tab="Worksheets")
_TPU_TIE = {"left": "1 + 2^-8", "right": "1 + 2^-8", "multiplier": "BF16"}
_FOUR_ONES = ", ".join(["1 × 1"] * 4)

LAB_LESSONS = ("rounding", "mx_blocks", "loss_scaling", "weight_stalling")

LECTURE = Plan(
    "Lecture: how accelerators compute in low precision",
    "**75 minutes**, for students who know some Python and have heard of neural networks. Each "
    "link opens an exact state in presenter view, in a new tab.",
    "Open the app ten minutes early, in case it is asleep. Under **Live poll**, open a room with "
    "the lecture plan's questions: the remote goes on your phone, and the projector screen in a "
    "tab of its own. Print these notes, which give away the answers, and switch on **Presenter "
    "view** to leave only the questions and links on this page. If time runs short, "
    "drop the steps on split multiplies and on memory.",
    (
        Step(
            3,
            "The same network, four ways",
            "(As they sit down, have everyone scan the poll's QR code.) One network learnt this "
            "picture four times. Only the arithmetic changed, and no run raised an error. By "
            "the end you will be able to say what went wrong, and how it was fixed.",
            links={"Four recipes": _at("training_lab")},
        ),
        Step(
            4,
            "Why fewer bits",
            "At 16 bits this model does not fit its chip. Drag down to 8: it fits, every token has "
            "half as much to read, and the multiplier's grid is a quarter of the size.",
            "Why does halving the bits double the tokens a second?",
            "Every token reads every weight, so the speed is set by bytes and not by arithmetic.",
            {
                "Too big": _at("why_fewer_bits"),
                "Halve the bits": _at("why_fewer_bits", number_bits="8 bits"),
            },
        ),
        Step(
            8,
            "What the bits mean",
            "A float is scientific notation in binary. The exponent picks a power of two, and the "
            "mantissa picks a place before the next one. Flip a bit of each. BF16 stores 0.1 as "
            "0.10009765625, and 257 as 256. FP16 has finer steps, but it ends at 65504.",
            "Both have 16 bits. What does BF16 buy with the three mantissa bits it gives up?",
            "Three more exponent bits: the range of FP32.",
            {
                "0.1 in BF16": _at("bit_layouts"),
                "257 in BF16": _at("bit_layouts", value="257"),
                "The top of FP16": _at("bit_layouts", format="FP16", value="0x7BFF"),
            },
            poll="whole_number",
        ),
        Step(
            6,
            "Rounding",
            "Each value owns a stretch of the line, and everything in that stretch becomes it. "
            "Exactly halfway, the neighbour with the even code wins. With four bits, everything "
            "strictly between 2.5 and 3.5 is one number.",
            "Why not send every tie up, as at school?",
            "The errors would all lean one way, and add up over a long sum.",
            {
                "A tie goes down": _at("rounding", number="1 + 2^-8"),
                "The next goes up": _at("rounding", number="1 + 3 * 2^-8"),
                "Only four bits": _at("rounding", round_format="E2M1", number="2.7", reach="16"),
            },
            poll="tie",
        ),
        Step(
            7,
            "Four bits and a shared scale",
            "Four bits have almost no range, so each block of values shares one power of two. The "
            "largest value chooses it. Drag the outlier up, and watch its neighbours vanish.",
            "What would limit the harm that one outlier does?",
            "Smaller blocks, or elements with more exponent bits. Both cost memory.",
            {
                "One block": _at("mx_blocks"),
                "With an outlier": _at("mx_blocks", outlier=3),
                "The same in E4M3": _at("mx_blocks", outlier=3, element="E4M3"),
            },
            poll="beside_an_outlier",
        ),
        Step(
            5,
            "One training step",
            "Drag through the stages: predict, score, find the slope, move the weight. The "
            "multiplications are in 16 bits, and three safeguards make that work. Take away the "
            "loss scale, and then the 32-bit weight.",
            "Both leave the weight where it was. Is it for the same reason?",
            "No. One number was too small to exist, and the other too small to count.",
            {
                "The stages": _at("mixed_precision", step_stage=1),
                "No loss scale": _at("mixed_precision", use_scale=False),
                "No 32-bit copy": _at("mixed_precision", master_copy=False),
            },
        ),
        Step(
            7,
            "Too small to exist: loss scaling",
            "This is a failure of range. In FP16 31% of these gradients become zero. "
            "Multiplying the loss slides them all to the right: drag the scale up slowly, and have "
            "the class call stop. Too far, and they overflow. Dynamic scaling feels for that edge.",
            "Why is the scale a power of two? Would BF16 need one?",
            "It changes only exponents, so it adds no error. BF16 has the range already.",
            {
                "No scaling": _at("loss_scaling"),
                "Scaled by 2¹⁶": _at("loss_scaling", scale=16),
                "Too far": _at("loss_scaling", scale=38),
                "Dynamic scaling": _at("loss_scaling", scale=16, scaling_tab="Dynamic scaling"),
            },
            poll="share_lost",
        ),
        Step(
            7,
            "Too small to count: stalled weights",
            "This is a failure of precision. The update fits in BF16, but the sum rounds back to "
            "where it was. Adding 0.01 stalls at 4, and adding 0.001 never leaves 1. There are "
            "three remedies: a master copy, Kahan summation and stochastic rounding.",
            "Would a loss scale help here?",
            "No. Only the ratio of the update to the weight matters, and a scale leaves it alone.",
            {
                "Stalls at 4": _at("weight_stalling"),
                "Never moves": _at("weight_stalling", update="1e-3"),
                "Remedies": _at("weight_stalling", update="1e-3", stalling_tab="Remedies"),
            },
            poll="final_weight",
        ),
        Step(
            6,
            "A wide answer from a narrow multiplier",
            "This is long multiplication. Split each number into a high part and a remainder, and "
            "spend one pass on each product that you want. A TPU does it in BF16, and by default "
            "makes one pass, even when your tensors are FP32.",
            "Four of these products are not zero. With three passes, which would you skip?",
            "Remainder times remainder (MM), which is by far the smallest.",
            {
                "One pass": _at("split_multiply", passes=1),
                "Three passes": _at("split_multiply"),
                "A TPU drops a bit": _at("split_multiply", **_TPU_TIE, passes=1),
            },
        ),
        Step(
            7,
            "Inside a tensor core",
            "The poll's total was stalled, like the weight, which is why sums are kept wide. A "
            "tensor core lines its products up under the largest, and cuts off what falls outside "
            "a window. Slide through the GPUs: the same inputs give different bits.",
            "A test compares results from two kinds of GPU with `==`. What should it do instead?",
            "Compare with a wider reference, within a tolerance that suits the format.",
            {
                "The window": _at("tensor_cores"),
                "FP8 stalls": _at(
                    "tensor_cores", gpu="H100", core_mode="E4M3", products=_FOUR_ONES, start="16384"
                ),
            },
            poll="sum_of_ones",
        ),
        Step(
            6,
            "Is it really faster?",
            "A call only puts a kernel in a queue. A stopwatch around it times the request, and "
            "the work goes on after the clock has stopped. Warm up, synchronise, and repeat.",
            "Your timing beats the chip's published peak. What do you check first?",
            "Whether the script waits for the device before it reads the clock.",
            {
                "Never wait": _at("timing", reveal=True),
                "Wait, then read": _at("timing", reveal=True, sync="Before the clock stops"),
            },
            poll="stopwatch",
        ),
        Step(
            4,
            "Feeding the multiplier from memory",
            "The multiplier eats square tiles. Stored row by row, this tile takes 64 loads. Stored "
            "tile by tile, it takes one.",
            "What does one more column cost?",
            "A whole stick in every row, nearly all of it padding.",
            {
                "64 loads against 1": _at("tiled_layouts"),
                "One column too many": _at("tiled_layouts", tile_shape="128, 129", tile=3),
            },
        ),
        Step(
            5,
            "Back to the four pictures",
            "The unscaled run failed on range. Give pairs two minutes on the question, then show. "
            "Close on three questions to ask of any format: does the value fit its range, does the "
            "change survive its rounding, and how wide is the sum?",
            "Now keep it all in BF16, with a small learning rate. What fails, and what fixes it?",
            "Precision: updates are rounded away. A master copy, Kahan or stochastic rounding.",
            {
                "Four recipes": _at("training_lab"),
                "BF16 and its remedies": UPDATES_VANISH.link,
            },
        ),
    ),
    projected=True,
)

LAB = Plan(
    "Lab: break it, then fix it",
    "**90 minutes**, in pairs, with a browser each and nothing to install. Students find each "
    "failure for themselves, and then answer a worksheet with their own numbers.",
    "Choose a class code. The worksheet is on this lab's lessons, unless you change them under "
    "**Worksheets**. Post the handout, which has the worksheet's link, and set up a place to hand "
    "in one file. No step needs a live run, which would put the whole class in one queue.",
    (
        Step(
            5,
            "Get set up",
            "Open the worksheet, type your student ID, and leave that tab open. Your partner's "
            "numbers differ from yours, so share methods and not answers.",
            links={"Set the worksheet": _WORKSHEETS},
        ),
        Step(
            5,
            "Make it fit",
            "Find the widest numbers at which the 405B model fits two B200 chips. Then lengthen "
            "the text until the 70B model, at 8 bits, no longer fits one H100.",
            "Why does a longer text also slow the model down?",
            "Its notes on the text are read for every token, just as the weights are.",
            {"Start here": _at("why_fewer_bits")},
        ),
        Step(
            10,
            "Find the edges of a format",
            "Change the number until you find where FP16 starts to overflow. Then find the first "
            "whole number that BF16 cannot hold.",
            "FP16's largest value is 65504. Why does 65512 not overflow?",
            "Overflow starts half a step higher, at 65520. BF16 first misses 257.",
            {
                "The edge of FP16": _at("rounding", round_format="FP16", number="65512"),
                "Whole numbers in BF16": _at("rounding", number="250"),
            },
        ),
        Step(
            6,
            "Break one step",
            "Go through the eight stages. Then switch off each safeguard in turn, and note the "
            "stage at which the step breaks.",
            "Which of the three faults would BF16 cure?",
            "Only the missing loss scale. BF16 has more range, but less precision.",
            {"Start here": _at("mixed_precision", step_stage=1)},
        ),
        Step(
            10,
            "Rescue the gradients",
            "Find the smallest loss scale that loses under 0.1% of the gradients, and the largest "
            "with no overflow. Check both against the sweep. Then try the same in E4M3.",
            "Why does no scale work for E4M3?",
            "These gradients span more powers of ten than it does. It needs more than one scale.",
            {
                "Start here": _at("loss_scaling"),
                "The sweep": _at("loss_scaling", scaling_tab="Every scale"),
                "In E4M3": _at("loss_scaling", grad_format="E4M3", scaling_tab="Every scale"),
            },
        ),
        Step(
            10,
            "Predict a stall",
            "For three sizes of update, write down where a BF16 weight will stop, and then check. "
            "Turn what you see into a rule. Then compare the remedies.",
            "What is your rule, and which remedy needs no more memory?",
            "It stops where half a step exceeds the update. Stochastic rounding stores nothing.",
            {
                "Start here": _at("weight_stalling"),
                "Remedies": _at("weight_stalling", update="1e-3", stalling_tab="Remedies"),
            },
        ),
        Step(
            10,
            "Spoil a block",
            "Raise the outlier until most of the block is zero. Find an element type that "
            "survives it. Then change the block size on a real tensor.",
            "Smaller blocks have less error. Why not give every value its own scale?",
            "Each scale costs 8 bits: a quarter of a bit a value at 32, but two bits at 4.",
            {
                "Start here": _at("mx_blocks"),
                "Block size": _at("mx_blocks", blocks_tab="Block size"),
            },
        ),
        Step(
            11,
            "Solve real bugs",
            "Take two of these cases. Guess the cause, change the numbers until the bug goes away, "
            "and only then switch on the fix. Explain one to the pair beside you.",
            "Was it range, precision, or the width of a sum?",
            "The 256 is a narrow sum. The NaN is range. The 2 × 2 is the precision of the inputs.",
            {
                case: _at("case_files", case=case)
                for case in ("Stuck at 256", "NaN from Adam", "Wrong 2 × 2")
            },
        ),
        Step(
            18,
            "The worksheet",
            "Work alone now. Predict each answer on paper, and use the lessons to check it. Then "
            "press **Save my answers** and hand in the file. You can load it again to go on.",
        ),
        Step(
            5,
            "Go over it",
            "While the files are marked, write one sentence on what surprised you most.",
            "Who can explain the question that the fewest got right?",
            "Drop the files in: the table under the marks shows which question that is.",
            {"Mark the files": _WORKSHEETS},
        ),
    ),
    projected=False,
)
