// Updates a survey's estimates after an edit. It repeats only the point estimate of
// survey/{stretch,samples,estimate}.cc, since the page must work without the program, and scales
// the intervals with it. Each [data-values] is in a [data-basis], which is in a [data-block].
const estimateInput = JSON.parse(document.querySelector("[data-estimate]").dataset.estimate);

// `terms` are [numerator, denominator] pairs. Returns null if the denominators sum to 0.
function computeRatioOfSums(terms) {
  const denominator = sumNumbers(terms.map((term) => term[1]));
  return denominator > 0 ? sumNumbers(terms.map((term) => term[0])) / denominator : null;
}
const computeMean = (values) => sumNumbers(values) / values.length;

// As CollectSamples().
function collectSamples(block, getCount, scaleOneSided) {
  const samples = block.samples.map((sample) => {
    const sideCounts = new Map(
      Object.entries(sample.sides).map(([side, indices]) => [
        side,
        computeMean(indices.map((index) => getCount(stretches[index]))),
      ]),
    );
    return { ...sample, sideCounts, count: computeMean([...sideCounts.values()]) };
  });
  for (const sample of samples) {
    const [side] = sample.sideCounts.keys();
    if (!scaleOneSided || sample.sideCounts.size > 1 || side === "") continue;
    const twoSided = samples.filter(({ sideCounts }) => sideCounts.size > 1 && sideCounts.has(side));
    sample.count *= computeRatioOfSums(twoSided.map((s) => [s.count, s.sideCounts.get(side)])) ?? 1;
  }
  return samples;
}

// As EstimateYield(). A saved file names every stretch, so only `added` is extrapolated.
function estimateBlocks() {
  const reviewed = stretches.filter(({ correction }) => correction.added !== null);
  const addedFraction = computeRatioOfSums(reviewed.map((s) => [s.correction.added, s.count])) ?? 0;
  const extrapolateCount = (s) => countRemaining(s) + (s.correction.added ?? addedFraction * s.count);
  const computeFactor = (samples) =>
    computeRatioOfSums(samples.filter((s) => s.hand_count !== null).map((s) => [s.hand_count, s.count]));
  const calibrated = estimateInput.map((block) => collectSamples(block, extrapolateCount, true));
  const pooledFactor = computeFactor(calibrated.flat());
  return estimateInput.map((block, index) => {
    const samples = pooledFactor === null ? collectSamples(block, countEdited, false) : calibrated[index];
    const density = computeRatioOfSums(samples.map((s) => [s.count, s.length_m])) ?? 0;
    const bunches = (computeFactor(samples) ?? pooledFactor ?? 1) * density * block.length_m;
    return { bunches, kg: pooledFactor === null ? 0 : (bunches * block.bunch_g) / 1000 };
  });
}

// As FormatRounded().
function formatRounded(value, isInteger) {
  if (value < 99.95 && !isInteger) return value.toFixed(value < 9.995 ? 2 : 1);
  const step = 10 ** Math.max(0, Math.floor(Math.log10(value)) - 2);
  return (Math.round(value / step) * step).toLocaleString("en-US");
}

addEventListener("corrected", ({ detail: { isStale } }) => {
  const estimates = isStale ? estimateBlocks() : estimateInput;
  const getValue = (blocks, index, basis) =>
    index === "" ? sumNumbers(blocks.map((block) => block[basis])) : blocks[index][basis];
  for (const element of queryAll("[data-values]")) {
    const { block } = element.closest("[data-block]").dataset;
    const { basis, integer } = element.closest("[data-basis]").dataset;
    const scale = getValue(estimates, block, basis) / getValue(estimateInput, block, basis);
    if (!Number.isFinite(scale)) continue;
    element.textContent = element.dataset.values
      .split(" ")
      .map((value) => formatRounded(value * scale, integer !== undefined))
      .join(" to ");
  }
  const kg = getValue(estimates, "", "kg");
  getElement("mass").textContent = kg > 0 ? `${formatRounded(kg)} kg` : "";
});
