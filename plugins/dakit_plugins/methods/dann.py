"""Ganin et al., "Domain-Adversarial Training of Neural Networks", JMLR 2016."""

import dakit


class DANN(dakit.LossMethod):
    """Domain-adversarial training: the extractor learns to fool a domain discriminator, more as training goes on."""

    loss: dakit.Loss = dakit.part("losses", "adversarial")
