"""Train a small network as the emission model of an HMM, by gradient descent through the log-likelihood.

The data are noisy readings of three states that lie on concentric rings, which no single Gaussian can tell apart.
One position in ten has a label. The loss is -log P(labels | readings): the weight of all paths, over the weight of
those that agree with the labels.
"""

import torch

import hmmadapters as ha

N_STATES, LONGEST = 3, 80


def simulate(n_sequences: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """Padded readings, their states, and the lengths."""
    moves = torch.rand(n_sequences, LONGEST) < 0.06
    states = (torch.randint(N_STATES, (n_sequences, 1)) + moves.cumsum(1)) % N_STATES
    radii, angles = 1 + states + 0.5 * torch.randn(states.shape), 2 * torch.pi * torch.rand(states.shape)
    return torch.view_as_real(torch.polar(radii, angles)), states, torch.randint(20, LONGEST + 1, (n_sequences,))


class NeuralHMM(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = torch.nn.Sequential(torch.nn.Linear(2, 32), torch.nn.ReLU(), torch.nn.Linear(32, N_STATES))
        self.start = torch.nn.Parameter(torch.zeros(N_STATES))
        self.transitions = torch.nn.Parameter(torch.zeros(N_STATES, N_STATES))

    def log_weight(self, scores: torch.Tensor, lengths: torch.Tensor) -> torch.Tensor:
        return ha.torch_log_likelihood(self.start, self.transitions, scores, lengths).sum()

    def accuracy(self, readings: torch.Tensor, states: torch.Tensor, lengths: torch.Tensor) -> float:
        scores = self.network(readings)
        (posteriors,) = torch.autograd.grad(self.log_weight(scores, lengths), scores)
        is_real = torch.arange(LONGEST) < lengths[:, None]
        return (posteriors.argmax(2) == states)[is_real].float().mean().item()


def main() -> tuple[float, float]:
    torch.manual_seed(0)
    (readings, states, lengths), held_out = simulate(100), simulate(100)
    is_labelled = torch.rand(states.shape) < 0.1
    is_ruled_out = is_labelled[..., None] & (states[..., None] != torch.arange(N_STATES))

    model = NeuralHMM()
    before, optimiser = model.accuracy(*held_out), torch.optim.Adam(model.parameters(), lr=0.05)
    for _ in range(100):
        scores = model.network(readings)
        agreeing = scores.masked_fill(is_ruled_out, -torch.inf)
        loss = model.log_weight(scores, lengths) - model.log_weight(agreeing, lengths)
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()

    after = model.accuracy(*held_out)
    print(f"Held-out positions in the right state: {before:.1%} before training, {after:.1%} after")
    return before, after


if __name__ == "__main__":
    main()
