"""What pycocotools and TrackEval give, under the names of `vinea eval --json`.

The tests import this; the benchmark runs it as a program.
Each tool is imported only where it is needed, so that neither is timed with the other's start-up.
"""

import contextlib
import io
import json
import sys
import time
from pathlib import Path

COCO_NAMES = "AP AP50 AP75 APs APm APl AR1 AR10 AR100 ARs ARm ARl".split()  # noqa: SIM905


def coco_scores(kind, ground_truth, predictions, ignore_classes=False):
    """`predictions` is a file with a results list, or that list."""
    import numpy as np
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval

    with contextlib.redirect_stdout(io.StringIO()):
        labels = COCO(str(ground_truth))
        labels.dataset.setdefault("info", {})
        results = labels.loadRes(predictions if isinstance(predictions, list) else str(predictions))
        run = COCOeval(labels, results, "segm" if kind == "masks" else "bbox")
        run.params.useCats = 0 if ignore_classes else 1
        run.evaluate()
        run.accumulate()
        run.summarize()
    scores = dict(zip(COCO_NAMES, map(float, run.stats), strict=True))
    images = [entry for entry in run.evalImgs if entry and entry["aRng"] == run.params.areaRng[0]]

    def hits():
        """At an IoU of 0.5, from the same matches. Holds where no image has over 100 results."""
        counted = np.concatenate([entry["dtMatches"][0][~entry["dtIgnore"][0]] for entry in images])
        right = int(np.count_nonzero(counted))
        instances = sum(int(np.count_nonzero(entry["gtIgnore"] == 0)) for entry in images)
        return {"TP": right, "FP": len(counted) - right, "FN": instances - right}

    return scores, hits


def track_scores(sequences, benchmark):
    """`sequences` maps a name to (ground truth, predictions, frames). Adds one named "combined"."""
    import trackeval

    quiet = {"PRINT_CONFIG": False}
    metrics = [
        trackeval.metrics.HOTA(),
        trackeval.metrics.CLEAR(dict(quiet)),
        trackeval.metrics.Identity(dict(quiet)),
        trackeval.metrics.Count(),
    ]
    results = {}
    for name, (ground_truth, predictions, frames) in sequences.items():
        predictions = Path(predictions).resolve()
        dataset = trackeval.datasets.MotChallenge2DBox(
            {
                "BENCHMARK": benchmark,
                "GT_LOC_FORMAT": str(ground_truth),
                "TRACKERS_FOLDER": str(predictions.parent),
                "TRACKERS_TO_EVAL": [""],
                "TRACKER_SUB_FOLDER": "",
                "SKIP_SPLIT_FOL": True,
                "SEQ_INFO": {predictions.stem: frames},
                **quiet,
            }
        )
        raw = dataset.get_raw_seq_data("", predictions.stem)
        data = dataset.get_preprocessed_seq_data(raw, "pedestrian")
        results[name] = [metric.eval_sequence(data) for metric in metrics]
    results["combined"] = [
        metric.combine_sequences({name: parts[i] for name, parts in results.items()})
        for i, metric in enumerate(metrics)
    ]
    return {
        name: {
            **{key: float(hota[key].mean()) for key in ("HOTA", "DetA", "AssA")},
            **{key: float(clear[key]) for key in ("MOTA", "MOTP", "IDSW", "Frag", "MT", "ML")},
            **{key: int(clear[f"CLR_{key}"]) for key in ("TP", "FP", "FN")},
            "IDF1": float(identity["IDF1"]),
            "count": count["IDs"],
            "true_count": count["GT_IDs"],
        }
        for name, (hota, clear, identity, count) in results.items()
    }


def main(kind, ground_truth, predictions, frames=0):
    __import__("trackeval" if kind == "tracks" else "pycocotools.cocoeval")
    start = time.process_time()
    if kind == "tracks":
        scores = track_scores({"one": (ground_truth, predictions, int(frames))}, "MOT17")["one"]
    else:
        scores, _ = coco_scores(kind, ground_truth, predictions)
    print(json.dumps({**scores, "cpu_s_after_imports": time.process_time() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
