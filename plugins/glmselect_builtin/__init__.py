"""The built-in components. They register through the same hooks as any other plugin."""

from glmselect.plugin import (
    Family,
    Inference,
    Penalty,
    Reader,
    Search,
    Shrinkage,
    Statistic,
    hookimpl,
)
from glmselect_builtin import (
    bayes,
    families,
    heavy_light,
    inferences,
    penalties,
    robust,
    searches,
    shrinkages,
    statistics,
)
from glmselect_builtin.readers import bgen, hapmap, pgen, plink, qtl2, rqtl, tables, vcf


@hookimpl
def glmselect_defaults() -> dict[str, str | tuple[str, ...]]:
    return {
        "statistic": "robust",
        "penalty": "bayes",
        "search": "posterior",
        # The search that goes with a penalty that is no prior, whose best model is then wanted.
        "best_model": "deep",
        "shrinkage": "lasso",
        "inference": "lasso",
        # The penalties that are set side by side.
        "comparison": ("bayes", "mbic2", "bic"),
        # The family for each kind of response.
        "binary": "bernoulli",
        "proportion": "binomial",
        "count": "poisson",
        "continuous": "gaussian",
        "ordered": "ordinal",
        "censored": "cox",
        # The families of a mixed model's working data, and of an object from statsmodels.
        "least_squares": "gaussian",
        "adapter": "statsmodels",
    }


@hookimpl
def glmselect_families() -> list[type[Family]]:
    return [
        families.Bernoulli,
        families.Poisson,
        families.Gaussian,
        families.Binomial,
        families.NegativeBinomial,
        families.ZeroInflatedPoisson,
        families.ZeroInflatedNegativeBinomial,
        families.Ordinal,
        families.Cox,
        families.Statsmodels,
        robust.LogGaussian,
        robust.RobustGaussian,
        robust.RobustPoisson,
    ]


@hookimpl
def glmselect_statistics() -> list[type[Statistic]]:
    return [robust.Robust, statistics.LRT, statistics.Score, statistics.LLR]


@hookimpl
def glmselect_penalties() -> list[type[Penalty]]:
    return [
        bayes.Bayes,
        penalties.GuardedMBIC,
        penalties.MBIC,
        penalties.BIC,
        penalties.AIC,
        penalties.MBIC2,
        penalties.MAIC,
        penalties.MAIC2,
        penalties.EBIC,
        penalties.Permutation,
        heavy_light.HeavyLight,
    ]


@hookimpl
def glmselect_searches() -> list[type[Search]]:
    return [
        bayes.Posterior,
        searches.Deep,
        searches.Forward,
        searches.Backward,
        searches.Stepwise,
        searches.Exhaustive,
    ]


@hookimpl
def glmselect_shrinkages() -> list[type[Shrinkage]]:
    return [shrinkages.Lasso, shrinkages.Ridge, shrinkages.ElasticNet]


@hookimpl
def glmselect_inferences() -> list[type[Inference]]:
    return [
        inferences.DebiasedLasso,
        inferences.RidgeProjection,
        inferences.Wald,
        inferences.Profile,
    ]


@hookimpl
def glmselect_readers() -> list[type[Reader]]:
    return [
        tables.Table,
        rqtl.RQtl,
        qtl2.Qtl2,
        plink.Plink,
        pgen.Pgen,
        vcf.Vcf,
        bgen.Bgen,
        hapmap.HapMap,
    ]
