// What the JVM watches in order to make its start-up cache. Two cells fail on purpose.
record Step(Tensor state) {}
int twice(int n) { return 2 * n; }
var a = randn(64, 64);
var a = a.mul(.5).add(1).exp();
var steps = new ArrayList<Step>();
for (int i = 0; i < 50; i++) steps.add(new Step(a.get(i).copy()));
a.softmax(1).sum(0).max()
rand(32, 256).softmax(1).sum(0);
Stream.of(a).map(t -> t.t()).toList()
a.add(ones(3))
nothing
%why
%mem_info
%whos
%del a
%gc
