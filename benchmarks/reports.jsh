// How long %why and %mem_info take on a replay buffer of 20,001 tensors, and on one ten times as long.
// Reports never touch the elements, so the frames are left unwritten and the longer buffer's are smaller.
record Step(Tensor state, Tensor action, Tensor next) {}

List<Step> fill(int steps, long... frame) {
    var buffer = new ArrayList<Step>();
    var state = empty(UINT8, frame);
    for (int i = 0; i < steps; i++) {
        var next = empty(UINT8, frame);
        buffer.add(new Step(state, zeros(1, 1), next));
        state = next;
    }
    return buffer;
}

var buffer = fill(10_000, 1, 8, 224, 224);
println("== 20,001 buffers: %why, then %mem_info");
%time %why
%time %mem_info
%del buffer
var buffer = fill(100_000, 1, 8, 64, 64);
println("== 200,001 buffers: %why, then %mem_info");
%time %why
%time %mem_info
%del buffer
var h = ones(4).requiresGrad_();
for (int i = 0; i < 100_000; i++) h = h.tanh();
println("== a graph of 100,000 nodes: %why");
%time %why
