"""The layout of the detector's output maps, shared by the network, its targets and detection."""

LINE_STRIDE, ATTRIBUTE_STRIDE = 2, 4  # input pixels per pixel of each map
INPUT_MULTIPLE = 32  # of the input's height and width

LENGTH_UNIT = 10.0  # input pixels
LOG_X_HEIGHT = 0  # log(x-height / LENGTH_UNIT)
MARGINS = slice(1, 5)  # from the centerline to the box's left, top, right, bottom, in LENGTH_UNITs
TYPE_LOGITS = slice(5, 9)  # of TEXT_TYPES
BLOCK_LOGITS = slice(9, 12)  # of BLOCK_TYPES
ATTRIBUTE_COUNT = 12

BLOCK_INSET = 6  # input pixels by which block targets shrink, so that neighbors stay separate
