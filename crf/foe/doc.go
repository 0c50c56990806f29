// Package foe denoises and inpaints images with a Field of Experts: a Markov random
// field over pixels, whose potentials are learnt filters under Student-t experts.
//
// [Denoise] and [Inpaint] use a built-in prior of photographs, and need no training.
// [EstimateNoise] measures the noise, and [Auto] makes Denoise do so. For images of
// another kind, a [Learner] fits a [Prior] with the same methods.
//
// Choose it for white noise, and for thin holes such as text, scratches and dead pixels.
// A wide hole is filled smoothly, without texture.
//
// # Method
//
// Denoising starts from the noisy image and takes a fixed number of descent steps on
// the field's energy, ten for the built-in prior. Their lengths, momenta and
// data-term weights are learnt with the filters. Inpainting starts from a smooth filling
// and takes sixty steps on the holes, by a fixed schedule. Neither finds an exact minimum.
//
// A decoded JPEG is recognised by its pixels. Its noise is estimated from the frequencies
// that compression kept, and inpainting also mends what has bled past the mask.
//
// # Images
//
// The result is a new image with the bounds of the input. Its type is
//
//   - the same, for Gray, Gray16, RGBA, RGBA64, NRGBA and NRGBA64;
//   - RGBA for YCbCr and CMYK, and NRGBA for Paletted and NYCbCrA;
//   - for any other image, the one of those six that has its colour model, or else RGBA64.
//
// Colour is restored in an orthogonal opponent space, where white noise stays white.
// For an image, sigma is in 255ths of white at any depth. Float pixels go through
// [Prior.DenoisePlanes] and [Prior.InpaintPlanes], which are told what white is.
//
// # Cost
//
// Denoising takes time in proportion to the pixels, three times as much for colour.
// It goes by overlapping tiles. Beyond the input and the result, a worker takes about
// 50 MB for grey and up to 100 MB for colour. Inpainting solves only near the holes.
// Both report progress by tiles, and give the same bits at any number of workers.
//
// # References
//
//   - Roth and Black, Fields of Experts, 2009.
//   - Domke, Generic methods for optimization-based modeling, 2012.
//   - Chen, Ranftl and Pock, Insights into analysis operator learning, 2014.
//   - Ponomarenko, Lukin, Zriakhov, Kaarna and Astola, An automatic approach to lossy compression of AVIRIS images, 2007.
//   - Liu, Tanaka and Okutomi, Single-image noise level estimation for blind denoising, 2013.
package foe
