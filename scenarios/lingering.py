"""An event, with its reason, for each person who lingers in a zone.

python scenarios/lingering.py street.mp4 yolox_nano.onnx
"""

import sys

import lampi

LAWN = [(0.0, 0.45), (0.35, 0.53), (0.95, 1.0), (0.0, 1.0)]  # corners, in fractions of the frame

conditions = ["P(Present=yes) > 0.5", "zone.inside == true"]
scenario = (
    lampi.scenario("tracking")
    .with_rules(lampi.Rule(conditions, "lingering", "alert", after=2.0, linger=1.0))
    .with_settings({"zone": {"polygon": LAWN}})
)

if __name__ == "__main__":
    video, model = sys.argv[1:]
    watch = scenario.with_settings({"onnx_detector": {"model": model, "wanted": ["person"]}})
    watch.run(video, trace="lingering.db", events="lingering.jsonl", overwrite=True).finish()

    with lampi.open_trace("lingering.db") as trace:
        for change in trace.changes():
            if change.event == "start":
                why = trace.object(change.object).why_event(change.frame)
                print(f"Person {change.object}:", *why.sentences, sep="\n  ")
