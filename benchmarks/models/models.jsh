// The models of ../models.py.
class Cnn extends Layer {
    Sequential stages = new Sequential(stage(3, 32), stage(32, 64), stage(64, 128));
    Sequential head = new Sequential(new Flatten(), new Linear(2048, 10));

    static Layer stage(int in, int out) {
        return new Sequential(new Conv2d(in, out, 3, 1, 1), new BatchNorm2d(out), new ReLU(), new MaxPool2d(2));
    }

    public Tensor forward(Tensor x) { return head.forward(stages.forward(x)); }
}

class Recurrent extends Layer {
    Embedding tokens = new Embedding(256, 64);
    LSTM lstm = new LSTM(64, 128, 2).batchFirst();
    Linear head = new Linear(128, 256);

    public Tensor forward(Tensor x) { return head.forward(lstm.forward(tokens.forward(x))).flatten(0, 1); }
}

class Block extends Layer {
    LayerNorm norm1 = new LayerNorm(256);
    MultiheadAttention attention = new MultiheadAttention(256, 4).batchFirst().causal();
    LayerNorm norm2 = new LayerNorm(256);
    Sequential mlp = new Sequential(new Linear(256, 1024), new GELU(), new Linear(1024, 256));

    public Tensor forward(Tensor x) {
        x = x.add(attention.forward(norm1.forward(x)));
        return x.add(mlp.forward(norm2.forward(x)));
    }
}

class Gpt extends Layer {
    Embedding tokens = new Embedding(256, 256), positions = new Embedding(128, 256);
    List<Block> blocks = List.of(new Block(), new Block());
    RMSNorm norm = new RMSNorm(256);
    Linear head = new Linear(256, 256, false);

    public Tensor forward(Tensor x) {
        var h = tokens.forward(x).add(positions.weight);
        for (var block : blocks) h = block.forward(h);
        return head.forward(norm.forward(h)).flatten(0, 1);
    }
}

Tensor step(Layer net, Optimizer optimizer, Tensor x, Tensor labels) {
    optimizer.zeroGrad();
    var loss = crossEntropy(net.forward(x), labels);
    loss.backward();
    optimizer.step();
    return loss;
}
