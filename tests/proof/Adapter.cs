// The smallest test framework that VSTest can run: a test is a static method that returns whether it passed.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using Microsoft.VisualStudio.TestPlatform.ObjectModel;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Adapter;
using Microsoft.VisualStudio.TestPlatform.ObjectModel.Logging;

public class FactAttribute : Attribute
{
    public bool Skip { get; set; }
}

[FileExtension(".dll"), DefaultExecutorUri(Address), ExtensionUri(Address)]
public class Adapter : ITestDiscoverer, ITestExecutor
{
    const string Address = "executor://calc";

    static Dictionary<string, MethodInfo> Methods = typeof(Adapter).Assembly.GetTypes()
        .SelectMany(type => type.GetMethods())
        .Where(method => method.IsDefined(typeof(FactAttribute)))
        .ToDictionary(method => $"{method.DeclaringType}.{method.Name}");

    static IEnumerable<TestCase> Cases(IEnumerable<string> sources) =>
        Methods.Keys.Select(name => new TestCase(name, new Uri(Address), sources.First()));

    public void DiscoverTests(
        IEnumerable<string> sources, IDiscoveryContext context, IMessageLogger logger, ITestCaseDiscoverySink sink
    ) => Cases(sources).ToList().ForEach(sink.SendTestCase);

    public void RunTests(IEnumerable<string> sources, IRunContext context, IFrameworkHandle handle)
    {
        var filter = context.GetTestCaseFilter(new[] { "FullyQualifiedName" }, _ => null);
        var chosen = Cases(sources).Where(test => filter?.MatchTestCase(test, _ => test.FullyQualifiedName) ?? true);
        RunTests(chosen, context, handle);
    }

    public void RunTests(IEnumerable<TestCase> tests, IRunContext context, IFrameworkHandle handle)
    {
        foreach (var test in tests)
        {
            var method = Methods[test.FullyQualifiedName];
            var result = new TestResult(test) { Outcome = TestOutcome.Failed };
            try
            {
                if (method.GetCustomAttribute<FactAttribute>().Skip) result.Outcome = TestOutcome.Skipped;
                else if ((bool)method.Invoke(null, null)) result.Outcome = TestOutcome.Passed;
            }
            catch (TargetInvocationException error)
            {
                result.ErrorMessage = error.InnerException.Message;
            }
            handle.RecordResult(result);
        }
    }

    public void Cancel() { }
}
