"""The lesson. Each step sets the figure up to show what it says, and tests/page/test_lesson.py checks its numbers."""

from __future__ import annotations

from hoplens.engine.rule import Rule
from hoplens.explorer.packing import Json

PLAIN: Json = {"source": "six-nodes", **Rule().keywords(), "matrix": None}
_DEEP: Json = {"training": True, "depth": 32, "view": "hidden"}
MATRIX = ["1", "-1", "-0.5", "0.75"]


def _step(title: str, *text: str, **scene: object) -> Json:
    return {"title": title, "text": text, "scene": {**PLAIN, **scene}}


STEPS = [
    _step(
        "One round, for a leaf",
        "Node 4 has a single neighbour. It held 1 and heard 3, so it moves halfway, to 2.",
        "All nodes move at once, from the old values. Point at a term of the sum to see who sent it.",
        round=1,
        chosen=["4"],
    ),
    _step(
        "The same round, for a hub",
        "Node 3 has three neighbours, so its own 3 is only one voice in four.",
        "The more neighbours a node has, the less of itself it keeps.",
        round=1,
        chosen=["3"],
    ),
    _step(
        "More rounds reach further",
        "Node 4 has no edge to node 1. But it takes 1/2 of node 3, which took 1/4 of node 1. So after two rounds "
        "1/2 × 1/4 = 1/8 of its value comes from there.",
        "Each round reaches one hop more. Pass another, and the shading covers the whole graph.",
        round=2,
        chosen=["4"],
    ),
    _step(
        "Too many blur everything",
        "Nodes 0 and 5 started 1 apart. After twelve rounds the gap is 0.164, and it goes on shrinking. "
        "This is over-smoothing.",
        "A few rounds remove noise; many remove the signal too.",
        round=12,
        chosen=["0", "5"],
    ),
    _step(
        "Where the values end up",
        "Not at the plain average, 1.5, but at 29/18 = 1.611. A hub is heard by more nodes, so each starting value "
        "counts 1 + its degree times. The sum is set out under the figure.",
        "The squared distance to that limit, weighted in the same way, never rises.",
        round=16,
    ),
    _step(
        "Variance can rise",
        "On this graph the first round raises the variance, from 3 to 3.09: the leaves move out towards their hubs.",
        "The dashed line, the squared distance to the limit, still falls in every round.",
        source="two-hubs",
        round=1,
    ),
    _step(
        "A remedy: restart",
        "Here each round mixes a share a = 1/4 of the node's starting value x back in. Messages still travel far, "
        "but each node settles at a limit of its own.",
        "This is personalised PageRank, which the network APPNP is built on.",
        round=16,
        restart=0.25,
        chosen=["3"],
    ),
    _step(
        "How a GCN weighs a message",
        "A graph convolutional network usually divides each message by √(d × d′), where d is 1 + the degree of the "
        "receiver and d′ is 1 + that of the sender.",
        "Node 3 has d = 4 and node 4 has d = 2, so that message weighs 1/√(4 × 2) = 0.354.",
        round=1,
        aggregate="symmetric",
        chosen=["3"],
    ),
    _step(
        "One GCN layer, in full",
        "Now each node holds a vector: its value and its degree. A layer aggregates the vectors, multiplies the result "
        "by a matrix W, and sets what is negative to 0 (ReLU).",
        "From here on we use the mean again, not the last step's weights, as its sums are easier to follow.",
        "Training would learn W. Here you can edit it, and pass more layers.",
        round=1,
        matrix=MATRIX,
        chosen=["3"],
    ),
    _step(
        "Train one",
        "This is a karate club that split in two. Train 2 layers, and the network learns who went where: it gets most "
        "of the test nodes right, whose classes it was never shown.",
        "Then pass one layer at a time, to see what each makes of the nodes.",
        source="karate",
        training=True,
    ),
    _step(
        "Over-smoothing",
        "In this generated graph, 3 edges in 10 join the two classes. Train 32 layers with the identity start, and "
        "pass them: the states keep their size, but the classes merge, and the score is near a guess's 0.5.",
        "With the edges off, the same layers score over 0.75. So the rounds are to blame.",
        source="generated-mixed",
        **_DEEP,
    ),
    _step(
        "A look-alike: fading",
        "Here few edges join the classes, and every W starts at random. Train: 32 layers guess again, but now the size "
        "falls over 1,000 times, and they fail with the edges off too.",
        "The rounds are not to blame: with the identity start, they score over 0.9.",
        source="generated-apart",
        remedy="none",
        **_DEEP,
    ),
    _step(
        "Fit the remedy to the cause",
        "Back on the graph that mixes its classes, the identity start was no help. A restart is: train, and the "
        "classes stay apart through all 32 layers, which score over 0.75.",
        "Try the other remedies, on both graphs.",
        source="generated-mixed",
        remedy="restart (GCNII)",
        **_DEEP,
    ),
]
SAVED_STEPS = [step for step in STEPS if "depth" not in step["scene"]]  # a saved page cannot train
