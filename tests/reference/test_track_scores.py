import numpy as np
import pytest

FRAMES = 20


@pytest.mark.parametrize(
    ("name", "frames", "benchmark"),
    [("TUD-Campus", 71, "MOT15"), ("TUD-Stadtmitte", 179, "MOT15"), ("MOT17-09", 525, "MOT17")],
)
def test_real_sequences(name, frames, benchmark, data, compute_metrics, reference, assert_agrees):
    files = (data / "mot" / name / "gt.txt", data / "mot" / name / "tracks.txt")
    reference_result = reference.track_scores({name: (*files, frames)}, benchmark)[name]
    assert_agrees(compute_metrics("tracks", *files), reference_result)


def make_random_sequence(seed, benchmark):
    """Crowded, with duplicate boxes, swapped ids, gaps, empty frames, flags and distractors."""
    rng = np.random.default_rng(seed)
    on_grid = seed % 2 == 0
    ground_truth, predictions = [], []
    objects = int(rng.choice([0, 1, 3, 8, 14], p=[0.03, 0.07, 0.3, 0.3, 0.3]))
    boxes = np.hstack([rng.integers(0, 5, (objects, 2)), rng.integers(2, 5, (objects, 2))]) * 10.0
    classes = rng.choice([1, 1, 1, 1, 1, 1, 2, 3, 6, 7, 8, 12], objects)
    classes[:1] = 1
    ids = rng.permutation(40)[:objects]
    finds_any = rng.random() > 0.03
    for frame in range(1, FRAMES + 1):
        boxes[:, :2] += rng.integers(-1, 2, (objects, 2)) * 5
        if objects and rng.random() < 0.2:
            ids = np.roll(ids, 1) if rng.random() < 0.5 else rng.permutation(40)[:objects]
        has_ground_truth, has_predictions = rng.random(2) > 0.1
        for i in rng.permutation(objects):
            if (has_ground_truth and rng.random() < 0.9) or (i == 0 and frame == 1):
                flag = int(rng.random() < (0.95 if classes[i] == 1 else 0.2))
                rest = (-1, -1, -1) if benchmark == "MOT15" else (classes[i], 0.5)
                ground_truth.append((frame, i + 1, *boxes[i], flag, *rest))
            if has_predictions and finds_any and rng.random() < 0.8:
                box = boxes[i] + (rng.integers(-1, 2, 4) * 5 if on_grid else rng.normal(0, 2, 4))
                duplicates = [ids[i], 100 + i] if rng.random() < 0.15 else [ids[i]]
                predictions += [(frame, duplicate, *box, 1, -1, -1, -1) for duplicate in duplicates]
        if finds_any and rng.random() < 0.3:
            predictions.append((frame, 200 + frame // 4, 30, 30, 25, 25, 1, -1, -1, -1))
    return ground_truth, predictions


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.mark.parametrize(
    ("benchmark", "seeds"),
    [("MOT15", range(70)), ("MOT17", range(70, 170)), ("MOT20", range(170, 200))],
)
def test_200_random_sequences(
    benchmark, seeds, compute_metrics, reference, assert_agrees, tmp_path
):
    sequences = {}
    for seed in seeds:
        name = f"{benchmark}-{seed}"
        ground_truth, predictions = make_random_sequence(seed, benchmark)
        sequences[name] = (
            write_rows(tmp_path / "truth" / name / "gt" / "gt.txt", ground_truth),
            write_rows(tmp_path / "found" / f"{name}.txt", predictions),
            FRAMES,
        )
    reference_result = reference.track_scores(sequences, benchmark)
    actual = compute_metrics("tracks", "truth", "found")
    for name in sequences:
        assert_agrees(actual["sequences"][name], reference_result[name], name)
    assert_agrees(actual, reference_result["combined"], "combined")
