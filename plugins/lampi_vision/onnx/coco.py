"""The classes of the COCO data set (Lin et al. 2014), on which most published detectors are trained."""

COCO = tuple(
    name.replace("_", " ")
    for name in """
    person bicycle car motorcycle airplane bus train truck boat traffic_light fire_hydrant stop_sign
    parking_meter bench bird cat dog horse sheep cow elephant bear zebra giraffe backpack umbrella handbag
    tie suitcase frisbee skis snowboard sports_ball kite baseball_bat baseball_glove skateboard surfboard
    tennis_racket bottle wine_glass cup fork knife spoon bowl banana apple sandwich orange broccoli carrot
    hot_dog pizza donut cake chair couch potted_plant bed dining_table toilet tv laptop mouse remote
    keyboard cell_phone microwave oven toaster sink refrigerator book clock vase scissors teddy_bear
    hair_drier toothbrush
    """.split()  # noqa: SIM905
)

_UNUSED_IDS = {0, 12, 26, 29, 30, 45, 66, 68, 69, 71, 83}
_NAME_OF_ID = dict(zip(sorted(set(range(91)) - _UNUSED_IDS), COCO, strict=True))

COCO_BY_ID = tuple(_NAME_OF_ID.get(number, "") for number in range(91))
"""The same classes at their ids in the data set, which has gaps."""
