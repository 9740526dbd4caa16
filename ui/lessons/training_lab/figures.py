"""The article's figures and numbers."""

from course.training_stories import STORIES, UPDATES_VANISH, Story
from numerics.core.formats import FORMATS
from numerics.experiments.stalling import stall_point
from numerics.training.recipes import RECIPES
from ui.article import Figure
from ui.lessons.training_lab import scene
from ui.scene import Scene

FP16 = FORMATS["fp16"]
RATE = UPDATES_VANISH.setup.learning_rate
FROZEN_FROM = stall_point(0, RATE, "bf16")


def _at_the_end(story: Story) -> Scene:
    recipes, setup = [RECIPES[name] for name in story.recipes[:2]], story.setup
    return scene.training(
        recipes, "Balloon", setup.learning_rate, setup.micro_batches, setup.seed, setup.steps
    )


FIGURES = {"failures": Figure("Failure", {one.label: one for one in STORIES[:3]}, _at_the_end)}
