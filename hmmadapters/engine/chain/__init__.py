"""Forward, backward and Viterbi for a fixed chain. `likelihood`, `viterbi` and `smoothing` are the ways in.

A batch is cut into `blocks`, and a kernel call handles one. The kernels of `forward` and `backward` vectorise within
a sequence, over its states. Those of `inter_sequence` vectorise over many sequences, or over chunks of a long one.
They are faster, and hand a block back wherever they cannot vouch for it. All are written once for any of `semirings`.
"""
