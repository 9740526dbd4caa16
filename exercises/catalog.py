"""Every exercise, in teaching order."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Exercise:
    name: str  # the stem of its source, NAME.md, and of its check, checks/NAME.py
    lesson: str
    title: str
    task: str

    @property
    def invitation(self) -> str:
        return (
            f"**{self.title}.** {self.task} The notebook checks your code, and says where it goes "
            "wrong. Open it in Jupyter, or upload it to Google Colab."
        )

    def file_name(self, solved: bool = False) -> str:
        return f"{EXERCISES.index(self) + 1}_{self.name}{'_solution' if solved else ''}.ipynb"


EXERCISES = (
    Exercise("decode_float", "bit_layouts", "Decode a float",
             "Write the function that turns a float's bits into its value."),
    Exercise("round_to_even", "rounding", "Round to nearest even",
             "Write the cast that takes any number to its nearest float."),
    Exercise("int4_groups", "integers", "INT4 in groups",
             "Write the quantiser that stores weights as 4-bit codes."),
    Exercise("mx_block", "mx_blocks", "An MX block",
             "Write the encoder that finds a block's scale and its elements."),
    Exercise("loss_scaler", "loss_scaling", "A dynamic loss scaler",
             "Write the scaler that finds the loss scale by trial."),
    Exercise("kahan_update", "weight_stalling", "A Kahan update",
             "Write the update that keeps a BF16 weight moving."),
    Exercise("three_passes", "split_multiply", "The three-pass multiply",
             "Write the product that gets twice the digits out of a BF16 multiplier."),
    Exercise("honest_timer", "timing", "An honest timer",
             "Write the timer that a device's queue cannot fool."),
)  # fmt: skip

EXERCISE_OF = {exercise.lesson: exercise for exercise in EXERCISES}
