"""The likelihood of Johnson's SU distribution, with limits and wild rows, and its derivatives.

With z the residual over its scale and u = sinh(skew) + tails cosh(skew) z, a row's normal score is
g = (asinh(u) - skew) / tails. As `tails` falls to 0 that is z itself.
"""

import math

from glmselect.plugin import Derivatives, Floats, kernel

#: The precisions of normal priors on `tails` and `skew`. They matter only with very few rows.
TAILS_PRIOR, SKEW_PRIOR = 4.0, 4.0
#: A variable's derivatives of u, of g and of the log-likelihood, and 1 if it is `tails`.
Slopes = tuple[float, float, float, float]
#: What multiplies each kind of product in a second derivative, which `_bend` spells out.
Factors = tuple[float, float, float, float, float, float]


@kernel
def derivatives(
    values: Floats,
    sides: Floats,
    precisions: Floats,
    weights: Floats,
    eta: Floats,
    own: Floats,
    wild: float,
    out: Derivatives,
) -> None:
    """Fill in all but the weights. `own` holds each model's log scale, tails and skew.

    A prior weight is a precision here, so each row's terms are divided by the weight that the host
    will multiply them by.
    """
    n = len(values)
    for model in range(len(eta)):
        log_scale, tails, skew = own[model, 0], own[model, 1], own[model, 2]
        sinh, cosh, tanh = math.sinh(skew), math.cosh(skew), math.tanh(skew)
        peak, per_tails = cosh * math.exp(-log_scale) / math.sqrt(2 * math.pi), 1 / tails
        stretch = tails * cosh * math.exp(-log_scale)
        prior = (TAILS_PRIOR * tails**2 + SKEW_PRIOR * skew**2) / (2 * n)
        # Sums in s (the log scale), t (tails) and k (skew).
        in_s, in_t, in_k = 0.0, -TAILS_PRIOR * tails, -SKEW_PRIOR * skew
        ss, st, sk, tt, tk, kk = 0.0, 0.0, 0.0, TAILS_PRIOR, 0.0, SKEW_PRIOR
        for i in range(n):
            b = stretch * precisions[i]
            w = b * (values[i] - eta[model, i])
            u = sinh + w
            root = math.sqrt(1 + u * u)
            r = 1 / root
            g = (math.copysign(math.log(abs(u) + root), u) - skew) * per_tails
            # The log-likelihood's two derivatives in g, and in u where that enters on its own.
            if sides[i] == 0:
                density, floor, seen = peak * r * math.exp(-g * g / 2), wild, 1.0
                in_g, in_g2, in_u, in_u2 = -g, -1.0, -u * r * r, (u * u - 1) * r**4
            else:
                density = max(math.erfc(sides[i] * g / math.sqrt(2)) / 2, 1e-300)
                floor, seen = (0.5 / n if wild else 0.0), 0.0
                in_g = -sides[i] * math.exp(-g * g / 2) / math.sqrt(2 * math.pi) / density
                in_g2, in_u, in_u2 = -in_g * (g + in_g), 0.0, 0.0
            total = max(density + floor, 1e-300)
            tame = density / total if floor else 1.0  # the chance that the row is not wild
            chain = r * per_tails, in_g, in_u
            e = _slopes(-b, 0.0, 0.0, 0.0, chain)
            s = _slopes(-w, 0.0, -seen, 0.0, chain)
            t = _slopes(w * per_tails, -g * per_tails, 0.0, 1.0, chain)
            k = _slopes(cosh + w * tanh, -per_tails, seen * tanh, 0.0, chain)
            of_u, of_products = in_g * r * per_tails + in_u, in_u2 - in_g * u * r**3 * per_tails
            by = in_g2, of_u, of_products, in_g * per_tails, 1 - tame, tame
            share = 1 / weights[i]
            out.loglik[model, i] = (math.log(total) - prior) * share
            out.score[model, i] = tame * e[2] * share
            out.curvature[model, i] = _bend(e, e, 0.0, by) * share
            out.cross[model, 0, i] = _bend(e, s, b, by) * share
            out.cross[model, 1, i] = _bend(e, t, -b * per_tails, by) * share
            out.cross[model, 2, i] = _bend(e, k, -b * tanh, by) * share
            in_s, in_t, in_k = in_s + tame * s[2], in_t + tame * t[2], in_k + tame * k[2]
            ss += _bend(s, s, w, by)
            st += _bend(s, t, -w * per_tails, by)
            sk += _bend(s, k, -w * tanh, by)
            tt += _bend(t, t, 0.0, by)
            tk += _bend(t, k, w * tanh * per_tails, by)
            kk += _bend(k, k, u, by) - tame * seen * (1 - tanh * tanh)
        for j, row in enumerate(((ss, st, sk), (st, tt, tk), (sk, tk, kk))):
            out.gradient[model, j] = (in_s, in_t, in_k)[j]
            for column in range(3):
                out.information[model, j, column] = row[column]


@kernel
def _slopes(
    of_u: float, of_g: float, direct: float, is_tails: float, chain: tuple[float, float, float]
) -> Slopes:
    """`of_g` and `direct` are what the variable does to g and the log-likelihood but through u."""
    g_in_u, in_g, in_u = chain
    of_g += of_u * g_in_u
    return of_u, of_g, in_g * of_g + in_u * of_u + direct, is_tails


@kernel
def _bend(a: Slopes, b: Slopes, u_in_both: float, by: Factors) -> float:
    """Minus a row's second derivative in two variables."""
    in_g2, of_u, of_products, of_tails, wild, tame = by
    second = in_g2 * a[1] * b[1] + of_u * u_in_both + of_products * a[0] * b[0]
    second -= of_tails * (a[3] * b[1] + b[3] * a[1])
    return -tame * (second + wild * a[2] * b[2])
