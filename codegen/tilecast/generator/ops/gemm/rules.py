"""The rules that a GEMM may break, in the order in which resolve.py and the pipelines check them."""

from tilecast.generator.refusal import BaseRule


class Rule(BaseRule):
    DTYPE = "these data types cannot be multiplied"
    SCALES = "the scales do not suit these data types"
    FUNCTOR = "a functor needs a floating-point C"
    PIPELINE = "the target lacks the pipeline"
    OPERANDS = "the pipeline does not take these data types"
    SCHEDULER = "the pipeline or the target lacks the scheduler"
    EPILOGUE = "the pipeline lacks the epilogue"
    LAYOUT = "the pipeline or the data type does not take this layout"
    STAGES = "the pipeline does not take this count of stages"
    WARPS = "the pipeline or the epilogue does not take this arrangement of warps"
    BLOCK_TILE = "the pipeline does not take this block tile"
    INSTRUCTION = "the warp tile matches no matrix instruction"
    TILING = "the warps and their tiles do not cover the block tile evenly"
    CLUSTER = "the pipeline or the block tile does not take this cluster"
    THREADS = "too many threads"
    SHARED_MEMORY = "too much shared memory"
    REGISTERS = "too many registers"
    COPIES = "the asynchronous copies do not suit the threads"
