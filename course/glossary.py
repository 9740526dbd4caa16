"""The words that the lessons explain in a tooltip."""

LONGEST_QUERY = 100

GLOSSARY = {
    "accumulator": "The running total of a sum. It is often kept in a wider format than its terms.",
    "activation": "A value that flows between the layers of a network on its way to the output.",
    "Adam": "An optimiser that keeps two running averages for each weight: of its gradient and of "
    "its gradient squared.",
    "AWQ": "Activation-aware weight quantisation: enlarging the weights that meet large inputs "
    "before rounding, so that their errors count for less.",
    "bandwidth": "How many bytes a chip can read from its memory each second.",
    "batch": "The examples that one training step learns from together.",
    "BF16": "A 16-bit format with FP32's 8 exponent bits and only 7 mantissa bits: nearly the same "
    "range, with two to three decimal digits. Also called bfloat16.",
    "bias": "In a float, the fixed number that is subtracted from the exponent field, so that it "
    "can stand for negative powers. In a network, a learnt number that is added to a result.",
    "binade": "The numbers from one power of two up to the next. Within it, a format's values are "
    "evenly spaced.",
    "calibration": "Running a model on some sample text, to choose its scales or adjust its "
    "rounded weights.",
    "channel": "One column of a layer's inputs, with the weights that multiply it.",
    "clipped": "Stored as the last value within reach, because it lies beyond the end.",
    "dot product": "Two lists of numbers multiplied pair by pair, with the products added up.",
    "E2M1": "A 4-bit format whose magnitudes are 0, 0.5, 1, 1.5, 2, 3, 4 and 6.",
    "E4M3": "An 8-bit format with 4 exponent and 3 mantissa bits. It reaches 448 and has no "
    "infinity.",
    "E5M2": "An 8-bit format with 5 exponent and 2 mantissa bits. It reaches 57344.",
    "E8M0": "An 8-bit format that holds only a power of two. MX blocks use it for their scale.",
    "epsilon": "The gap between 1 and the next larger value of a format.",
    "exponent": "The bits that choose a power of two. More of them give more range.",
    "flushed": "Rounded to zero, because it is too small for the format.",
    "FP16": "IEEE half precision, or float16: 5 exponent and 10 mantissa bits. It reaches 65504.",
    "FP32": "IEEE single precision, or float32: 8 exponent and 23 mantissa bits, about seven "
    "decimal digits.",
    "FP4": "Any 4-bit float. In practice it is E2M1, in blocks that share a scale.",
    "FP8": "Any 8-bit float. The usual ones are E4M3 and E5M2.",
    "GPU": "Graphics processing unit: a chip with thousands of multipliers, which runs most neural "
    "networks.",
    "GPTQ": "Rounding a layer's weights one column at a time, and moving the later columns to make "
    "up for each error.",
    "gradient": "How much the loss changes when one value changes a little. Training follows it "
    "downhill.",
    "Hadamard rotation": "Mixing values with sums and differences, in a way that can be undone. It "
    "spreads an outlier over its neighbours.",
    "INT4": "Whole numbers of 4 bits, times a scale that a group of them shares.",
    "INT8": "Whole numbers of 8 bits, times a scale that a group of them shares.",
    "Kahan": "A way to add that keeps each rounding error in a second variable and feeds it into "
    "the next addition.",
    "kernel": "One function that runs on an accelerator, such as one matrix product.",
    "KL divergence": "How far one model's odds are from another's: the extra surprise, on average, "
    "of expecting the second when the first is right. It is zero only if they agree.",
    "KV cache": "The notes that a language model keeps on each earlier token, so that it need not "
    "work them out again.",
    "layer": "One stage of a model. Most multiply their inputs by a matrix of weights.",
    "learning rate": "The factor that sets how far each training step moves the weights.",
    "loss": "One number that says how wrong a model's answers are. Training tries to make it "
    "small.",
    "loss scale": "A factor that multiplies the loss, and so every gradient, to lift small ones "
    "into a format's range. It is divided out before the update.",
    "mantissa": "The bits that say where a number lies between two powers of two. More of them "
    "give more precision. With its leading 1, it is called the significand.",
    "master copy": "An FP32 copy of the weights that receives the updates.",
    "matmul": "A matrix multiplication: every row of one matrix in a dot product with every column "
    "of another.",
    "MX": "Microscaling: blocks of 32 narrow values that share one power-of-two scale. MXFP4 has "
    "E2M1 values.",
    "NaN": "Not a number: the result of 0/0 or infinity minus infinity. It spreads to whatever it "
    "touches.",
    "NF4": "NormalFloat: 4-bit codes for 16 levels that crowd near zero, as bell-shaped weights "
    "do. Groups of 64 share a scale.",
    "NVFP4": "E2M1 values in blocks of 16, with an E4M3 scale for each block and an FP32 scale for "
    "the tensor.",
    "outlier": "A value far larger than those around it. It sets the scale that they all share.",
    "overflow": "A result too large for its format. It becomes infinity, NaN or the largest value.",
    "perplexity": "How unsure a language model is on some text: as unsure as if it chose each "
    "token among so many equally likely ones. Lower is better.",
    "quantisation": "Storing a model's numbers in a format with fewer bits, by rounding each of "
    "them.",
    "roofline": "A chart of the best possible speed: limited by memory for light work, by "
    "arithmetic for heavy work.",
    "saturate": "To replace a value that is too large with the largest that the format holds.",
    "scale": "One factor that multiplies many stored numbers, so that they need not each carry "
    "their own range.",
    "signal-to-noise": "The power of the values over the power of their rounding errors, in "
    "decibels. Each 6 dB is worth about one bit.",
    "SmoothQuant": "Shrinking the inputs' largest channels and enlarging their weights to match, "
    "so that both fit 8-bit integers.",
    "stick": "On IBM's Spyre, 128 contiguous bytes: the unit in which memory is moved.",
    "stochastic rounding": "Rounding up or down at random, with odds that make the average exact.",
    "stride": "How far apart in memory two neighbours along one dimension are.",
    "subnormal": "A number below the smallest normal one. The spacing stops shrinking there, so it "
    "has fewer significant bits. Also called a denormal.",
    "systolic array": "A grid of multipliers that pass values to their neighbours on every tick.",
    "tensor": "An array of numbers with any number of dimensions. A list and a matrix are both "
    "tensors.",
    "tensor core": "The part of an NVIDIA GPU that multiplies small matrices in one step.",
    "TF32": "A tensor core input format with FP32's exponent and FP16's 10 mantissa bits.",
    "TFLOP/s": "A million million floating-point operations each second.",
    "tie": "A number exactly halfway between two values of a format. It usually goes to the one "
    "whose last bit is 0.",
    "token": "A word, or a piece of one: the unit in which a language model reads and writes.",
    "TPU": "Tensor processing unit: Google's accelerator for neural networks.",
    "ulp": "Unit in the last place: the gap between a value and its neighbour in the format.",
    "underflow": "A result too small for its format. It becomes zero.",
    "weight": "One of the numbers that a model has learnt. Also called a parameter.",
    "zero point": "The integer code that stands for zero. It slides the codes along, to fit a "
    "lopsided range.",
}

# Too common in the lessons to underline.
EVERYDAY = {
    "batch",
    "bias",
    "channel",
    "clipped",
    "GPU",
    "layer",
    "loss",
    "scale",
    "stick",
    "tie",
    "weight",
}


def search(query: str) -> dict[str, str]:
    """The entries that hold every word of the query, with matching terms before the others."""
    if len(query) > LONGEST_QUERY:
        raise ValueError(f"Search for a few words: the limit is {LONGEST_QUERY} characters.")
    words = [word.removesuffix("s") if word[3:] else word for word in _plain(query).split()]

    def matches(text: str) -> bool:
        plain = _plain(text)
        return all(word in plain for word in words)

    found = [term for term, meaning in GLOSSARY.items() if matches(f"{term} {meaning}")]

    def rank(term: str) -> tuple[bool, bool, str]:
        whole_words = set(words) <= set(_plain(GLOSSARY[term]).split())
        return not matches(term), not (matches(term) or whole_words), term.casefold()

    found.sort(key=rank)
    return {term: GLOSSARY[term] for term in found}


def _plain(text: str) -> str:
    """Without case or punctuation, and with one spelling for -ise and -ize."""
    return "".join(c if c.isalnum() else " " for c in text.casefold().replace("iz", "is"))
