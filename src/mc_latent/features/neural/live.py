"""The cosine table again, from an encoder that is being fine-tuned."""

import torch
from torch import Tensor, nn

from mc_latent.features.batch import Batch
from mc_latent.features.neural.encoder import DEPTHS, Encoder, Phrase
from mc_latent.features.terms import Text
from mc_latent.features.trees import Trees


def live_cosines(encoder: Encoder, network: nn.Module, batch: Batch, trees: Trees) -> Tensor:
    """[Q, O, N, K, DEPTHS + 1], with gradients. Each sentence that holds a state is read once."""
    words, tokens = trees.words.cpu(), trees.occurrences.cpu()
    # Equal texts may have been parsed differently, so a passage goes by its document's identity.
    passages = {id(each["passage"][0]): each["passage"][0] for each in batch.documents}
    phrases: list[Phrase] = []
    rows, sentence_of, count = torch.zeros_like(tokens), [], 0
    for key, document in passages.items():
        mine = [q for q, each in enumerate(batch.documents) if id(each["passage"][0]) == key]
        passage, used = Text(document), set(tokens[mine].unique().tolist())
        row_of = torch.zeros(len(document.tokens), dtype=torch.long)
        for sentence in document.sentences:
            if not used.isdisjoint(span := range(sentence.first, sentence.stop)):
                row_of[sentence.first : sentence.stop] = torch.arange(count, count + len(span))
                sentence_of += [len(phrases)] * len(span)
                count += len(span)
                phrases.append(Phrase(passage, sentence.first, sentence.stop))
        rows[mine] = row_of[tokens[mine]]
    hypotheses = [Phrase.whole(Text(text)) for each in batch.documents for text in each["q∘a"]]
    sentences, statements = (encoder.states(each, network) for each in (phrases, hypotheses))
    places = torch.cat([each.words for each in sentences], 1)
    wholes = torch.stack([each.whole for each in sentences])[sentence_of]
    real = words >= 0
    aligned = words[batch.option_mask.cpu()]
    own = torch.cat([s.words[:, w[w >= 0]] for s, w in zip(statements, aligned, strict=True)], 1)
    theirs = torch.cat([places, wholes[None]])[:, rows[real]]
    cosines = torch.einsum("dmw,dmkw->mkd", torch.cat([own, own[-1:]]), theirs)
    table = cosines.new_zeros(*tokens.shape, DEPTHS + 1)
    table[real] = cosines
    return table
